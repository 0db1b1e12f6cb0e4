import type { ElicitRequestParams, ElicitResult } from '@modelcontextprotocol/client';
import { untilAborted } from '../../base/waiting.ts';
import type { ServerContext } from '../context.ts';
import type { RunningRequest } from '../running-request.ts';

/**
 * Puts a server's question to the user, and records it with the call that it belongs to. Unless that
 * is given, it is recorded with every call in flight, since the request does not name its call.
 */
export async function elicit(
  request: ElicitRequestParams,
  context: ServerContext,
  signal: AbortSignal,
  call?: RunningRequest,
): Promise<ElicitResult> {
  const candidates = call ? [call] : [...context.requests.values()];
  const records = candidates
    .map(({ settings }) => settings.toolCall?.elicitations)
    .filter((list) => list !== undefined);
  const answer = withDefaults(await ask(request, context, signal), request);
  for (const list of records) list.push({ request, answer, ambiguous: records.length > 1 });
  return answer;
}

async function ask(
  request: ElicitRequestParams,
  context: ServerContext,
  signal: AbortSignal,
): Promise<ElicitResult> {
  const { elicit: askUser } = context.options;
  if (!askUser) return { action: 'decline' };
  try {
    return await context.whileAsking(() => untilAborted(askUser(request, context.name(), signal), signal));
  } catch (error) {
    if (!signal.aborted) context.keepListenerError(error);
    return { action: 'cancel' };
  }
}

/** We tell servers that we apply a form's defaults. The SDK does so too, but not for a task's questions. */
function withDefaults(answer: ElicitResult, request: ElicitRequestParams): ElicitResult {
  if (request.mode === 'url' || answer.action !== 'accept' || !answer.content) return answer;
  const defaults = Object.entries(request.requestedSchema.properties).flatMap(([name, field]) =>
    field.default === undefined ? [] : [[name, field.default] as const],
  );
  return { ...answer, content: { ...Object.fromEntries(defaults), ...answer.content } };
}

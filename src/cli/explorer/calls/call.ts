import { withStructuredText } from '../../../base/content.ts';
import { McpChatError } from '../../../base/errors.ts';
import type { Ending } from '../../../chat/calls.ts';
import type { CheckedResult } from '../../../mcp/server.ts';
import { type Answer, type Explorer, required } from '../command.ts';
import { showParts } from '../content.ts';
import { gatherArguments } from '../gather-arguments.ts';
import { findTool } from '../tools/tools.ts';

/** The user typed this call, so it is neither asked about nor capped. */
export async function call([name, ...words]: string[], explorer: Explorer): Promise<Answer> {
  const { context, signal, calls } = explorer;
  const { server, item, label } = await findTool(required(name, 'call NAME [ARGS]'), explorer);
  const args = await gatherArguments(words, item.inputSchema, explorer);

  const start = performance.now();
  const ending: Ending = await context.terminal.status
    .during(label, (onProgress) => server.callTool(item, args, { signal, onProgress }))
    .then(
      (result) => ({ result }),
      (failure: unknown) => ({ failure }),
    );
  calls?.add({ label, arguments: args, ending, ms: performance.now() - start });
  if ('failure' in ending) throw ending.failure;

  const { raw, parts, structuredContent } = ending.result;
  const text = showParts(withStructuredText(parts, structuredContent, 2));
  return { text, json: raw, error: faultOf(ending.result, label) };
}

function faultOf({ isError, verdict }: CheckedResult, label: string): McpChatError | undefined {
  if (isError) return new McpChatError('tool_error', `${label} reported an error.`);
  return verdict.kind === 'mismatch' ? new McpChatError('schema_mismatch', verdict.reason) : undefined;
}

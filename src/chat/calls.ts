import type Anthropic from '@anthropic-ai/sdk';
import { type Part, withStructuredText } from '../base/content.ts';
import { messageOf } from '../base/errors.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { didYouMean } from '../base/text.ts';
import { untilAborted } from '../base/waiting.ts';
import { type Block, toBlocks } from '../claude/blocks.ts';
import type { CheckedResult } from '../mcp/server.ts';
import { ExitError } from '../mcp/stdio/stderr.ts';
import type { LoopEvent } from './events.ts';
import type { ToolCall } from './public-types.ts';
import type { OfferedTool, OfferedTools, Toolbox } from './toolbox.ts';

/** A call in the server's own names. */
export interface Call {
  id: string;
  server: string | null;
  name: string;
  label: string;
  arguments: JsonObject;
  /** As the model wrote them. */
  modelArguments?: JsonObject;
}

/** How a call ended: with the server's result, or without one. */
export type Ending = { result: CheckedResult } | { failure: unknown };

export interface FinishedCall extends Call {
  ending: Ending;
  /** Exactly what the model gets. */
  blocks: Block[];
  isError: boolean;
  denied: boolean;
  /** Whether it went to the server. */
  started: boolean;
  ms: number;
  warnings: string[];
}

export type Approve = (
  tool: OfferedTool,
  args: JsonObject,
  signal: AbortSignal,
) => Promise<'yes' | 'no' | 'always'>;

export interface CallContext {
  toolbox: Toolbox;
  approve: Approve;
  maxResultChars: number;
  /** The warnings given so far, each of which is given once. */
  warned: Set<string>;
  emit(event: LoopEvent): void;
}

const DENIED = 'The call was denied: the user did not approve it.';
const CANCELLED = 'The user cancelled this call.';

/** Approvals one at a time, then all calls at once, and the results in call order. No call throws. */
export async function runCalls(
  uses: Anthropic.ToolUseBlock[],
  tools: OfferedTools,
  context: CallContext,
  signal: AbortSignal,
): Promise<FinishedCall[]> {
  const { emit, maxResultChars, warned } = context;
  const planned: { call: Call; tool?: OfferedTool; obstacle?: string }[] = [];
  for (const use of uses) {
    const tool = tools.get(use.name);
    const call = resolve(use, tool);
    emit({ type: 'tool_call', call });
    const obstacle = tool
      ? await obtainApproval(tool, call, context, signal)
      : `There is no tool named ${use.name}.${didYouMean(use.name, tools.keys())}`;
    planned.push({ call, tool, obstacle });
  }

  return Promise.all(
    planned.map(async ({ call, tool, obstacle }) => {
      const start = performance.now();
      const started = tool !== undefined && obstacle === undefined && !signal.aborted;
      const ending = started ? await send(tool, call, context, signal) : { failure: obstacle ?? CANCELLED };
      const ms = performance.now() - start;
      const finished = {
        ...call,
        ...forModel(ending, maxResultChars),
        ending,
        started,
        ms,
        denied: obstacle === DENIED,
      };
      emit({ type: 'tool_result', call, finished });
      for (const message of finished.warnings.map((warning) => `${call.label}: ${warning}`)) {
        if (!warned.has(message)) emit({ type: 'warning', message });
        warned.add(message);
      }
      return finished;
    }),
  );
}

export function forModel(
  ending: Ending,
  maxChars: number,
): Pick<FinishedCall, 'blocks' | 'isError' | 'warnings'> {
  const { parts, isError } = partsOf(ending);
  return { ...toBlocks(parts, maxChars, isError), isError };
}

export function toResultBlock({ id, blocks, isError }: FinishedCall): Anthropic.ToolResultBlockParam {
  return { type: 'tool_result', tool_use_id: id, content: blocks, ...(isError && { is_error: true }) };
}

export function toToolCall({ server, name, arguments: args, isError, denied }: FinishedCall): ToolCall {
  return { server, name, arguments: structuredClone(args), isError, denied };
}

function resolve({ id, name, input }: Anthropic.ToolUseBlock, tool: OfferedTool | undefined): Call {
  const modelArguments = isObject(input) ? input : {};
  if (!tool) return { id, server: null, name, label: name, arguments: modelArguments, modelArguments };
  const { server, item, label, restoreKeys } = tool;
  return {
    id,
    server: server.name,
    name: item.name,
    label,
    arguments: restoreKeys(modelArguments),
    modelArguments,
  };
}

/** Gives what stands in the call's way, if anything does. */
async function obtainApproval(
  tool: OfferedTool,
  call: Call,
  { toolbox, approve, emit }: CallContext,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (signal.aborted || !toolbox.needsApproval(tool)) return undefined;
  try {
    const answer = await untilAborted(approve(tool, call.arguments, signal), signal);
    if (answer === 'always') toolbox.alwaysAllow(tool);
    return answer === 'no' ? DENIED : undefined;
  } catch (error) {
    if (signal.aborted) return CANCELLED;
    emit({
      type: 'warning',
      message: `Asking about ${call.label} failed, so it is denied: ${messageOf(error)}`,
    });
    return DENIED;
  }
}

async function send(
  tool: OfferedTool,
  call: Call,
  { emit }: CallContext,
  signal: AbortSignal,
): Promise<Ending> {
  try {
    const result = await tool.server.callTool(tool.item, call.arguments, {
      signal,
      onProgress: (progress) => emit({ type: 'progress', call, progress }),
    });
    return { result };
  } catch (error) {
    return { failure: signal.aborted ? CANCELLED : error };
  }
}

function partsOf(ending: Ending): { parts: Part[]; isError: boolean } {
  const failed = (text: string): { parts: Part[]; isError: boolean } => ({
    parts: [{ kind: 'text', text }],
    isError: true,
  });
  if ('failure' in ending) {
    return failed(ending.failure instanceof ExitError ? ending.failure.summary : messageOf(ending.failure));
  }
  const { parts, structuredContent, isError, verdict } = ending.result;
  if (verdict.kind === 'mismatch') return failed(verdict.reason);
  return { parts: withStructuredText(parts, structuredContent), isError };
}

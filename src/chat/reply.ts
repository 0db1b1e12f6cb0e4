import type Anthropic from '@anthropic-ai/sdk';
import { McpChatError } from '../base/errors.ts';
import { isObject, MAX_DEPTH, nestsTooDeeply } from '../base/json.ts';
import { isNotBlank } from '../claude/blocks.ts';
import type { Usage } from './public-types.ts';

export type ReplyKind = 'wants_tools' | 'answered' | 'empty' | 'cut_off' | 'refused';

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };

/** What a reply amounts to. Throws for one that history could not hold. */
export function judge(reply: Anthropic.Message): ReplyKind {
  const { stop_reason: reason, content } = reply;
  // Checked first: tool input that was cut off still parses, into something smaller that must not run.
  if (reason === 'max_tokens' || reason === 'model_context_window_exceeded') return 'cut_off';
  if (reason === 'refusal') return 'refused';

  const uses = toolUsesOf(reply);
  if (nestsTooDeeply(content) || uses.some(({ id, name, input }) => !id || !name || !isObject(input))) {
    throw new McpChatError('api', `The model's reply is malformed, or nested over ${MAX_DEPTH} levels deep.`);
  }
  if (reason === 'tool_use' && uses.length > 0) return 'wants_tools';
  if (uses.length === 0 && (reason === 'end_turn' || reason === 'stop_sequence' || reason === 'tool_use')) {
    return isNotBlank({ type: 'text', text: textOf(reply) }) ? 'answered' : 'empty';
  }
  const calls = uses.length > 0 ? ', so its tool calls were not run' : '';
  throw new McpChatError('api', `The model stopped with the unexpected stop_reason ${reason}${calls}.`);
}

export function toolUsesOf({ content }: Anthropic.Message): Anthropic.ToolUseBlock[] {
  return content.filter((block) => block.type === 'tool_use');
}

export function textOf({ content }: { content: Anthropic.ContentBlockParam[] }): string {
  return content.map((block) => (block.type === 'text' ? block.text : '')).join('');
}

/** Gateways leave out the figures that they don't have. */
export function usageOf({ usage }: { usage?: Partial<Anthropic.Usage> }): Usage {
  return {
    inputTokens: usage?.input_tokens ?? 0,
    outputTokens: usage?.output_tokens ?? 0,
    cacheReadTokens: usage?.cache_read_input_tokens ?? 0,
    cacheWriteTokens: usage?.cache_creation_input_tokens ?? 0,
  };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
  };
}

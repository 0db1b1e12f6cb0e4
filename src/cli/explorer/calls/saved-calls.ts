import type Anthropic from '@anthropic-ai/sdk';
import type { Exchange } from '../../../chat/conversation.ts';

/** A call from a resumed conversation, which holds only the model's side of it. */
export interface SavedCall {
  use: Anthropic.ToolUseBlockParam;
  result: Anthropic.ToolResultBlockParam;
}

export function savedCalls(exchanges: readonly Exchange[]): SavedCall[] {
  const messages = exchanges.flatMap((exchange) => exchange.messages);
  return messages.flatMap(({ content }, index) => {
    const results = messages[index + 1]?.content.filter((block) => block.type === 'tool_result') ?? [];
    return content
      .filter((block) => block.type === 'tool_use')
      .flatMap((use) => {
        const result = results.find(({ tool_use_id: id }) => id === use.id);
        return result ? [{ use, result }] : [];
      });
  });
}

import type Anthropic from '@anthropic-ai/sdk';
import type { Conversation } from '../../chat/conversation.ts';
import type { OfferedTools } from '../../chat/toolbox.ts';
import { sanitize } from '../../terminal/sanitize.ts';

/** The conversation as Markdown, with the servers' own names for their tools, and without the thinking. */
export function toMarkdown({ exchanges }: Conversation, tools: OfferedTools): string {
  const sections: string[] = [];
  let lastHeading = '';
  for (const { role, content } of exchanges.flatMap(({ messages }) => messages)) {
    const isTyped = role === 'user' && content[0]?.type !== 'tool_result';
    const heading = isTyped ? '## You' : '## Claude';
    if (isTyped || heading !== lastHeading) sections.push(heading);
    lastHeading = heading;
    sections.push(...content.flatMap((block) => describe(block, tools)));
  }
  return sanitize(`# Conversation\n\n${sections.join('\n\n')}\n`);
}

function describe(block: Anthropic.ContentBlockParam, tools: OfferedTools): string[] {
  switch (block.type) {
    case 'text':
      return [block.text];
    case 'image':
      return ['*An image.*'];
    case 'tool_use':
      return [
        'Tool call:',
        fenced(`${tools.get(block.name)?.label ?? block.name} ${JSON.stringify(block.input, null, 2)}`),
      ];
    case 'tool_result': {
      const inner = Array.isArray(block.content) ? block.content : [];
      const text = inner.map((one) => (one.type === 'text' ? one.text : `[${one.type}]`)).join('\n');
      return [block.is_error ? 'Error:' : 'Result:', fenced(text)];
    }
    default:
      return [];
  }
}

/** In a fence longer than any run of backticks inside it, so that a server's text stays text. */
function fenced(unsafe: string): string {
  const text = sanitize(unsafe);
  const longest = (text.match(/`+/g) ?? []).reduce((most, context) => Math.max(most, context.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}\n${text}\n${fence}`;
}

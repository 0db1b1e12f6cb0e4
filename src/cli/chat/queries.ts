import type { Part } from '../../base/content.ts';
import { McpChatError } from '../../base/errors.ts';
import { excerpt } from '../../base/text.ts';
import { textQuery } from '../../chat/chat.ts';
import type { Query } from '../../chat/turn.ts';
import { type Block, toBlocks } from '../../claude/blocks.ts';
import type { Message } from '../../claude/request.ts';
import { resourceFinder } from '../../mcp/resource-owners.ts';
import type { Explorer } from '../explorer/command.ts';
import { showParts } from '../explorer/content.ts';
import { getPrompt } from '../explorer/prompts.ts';

const MENTION = /(?<=^|[\s("'])@(\S+)/g;
const TRAILING_PUNCTUATION = /[.,;:!?)"']{1,5}$/;

/** A typed query, with the resource behind each `@URI` that a server knows. Any other `@word` is plain text. */
export async function typedQuery(text: string, explorer: Explorer): Promise<Query> {
  const { context, signal } = explorer;
  const query = textQuery(text);
  const words = new Set(Array.from(text.matchAll(MENTION), ([, word = '']) => word));
  if (words.size === 0) return query;

  const find = await resourceFinder(context.servers, signal);
  const attached = new Set<string>();
  for (const word of words) {
    const found = find(word.replace(TRAILING_PUNCTUATION, '')) ?? find(word);
    if (!found) continue;
    const { server, uri } = found;
    if (attached.has(`${server.name}:${uri}`)) continue;
    attached.add(`${server.name}:${uri}`);
    const { parts } = await server.readResource(uri, signal).catch((error: McpChatError) => {
      throw new McpChatError(
        error.code,
        `Could not attach ${uri}, so the query was not sent. ${error.message}`,
      );
    });
    context.terminal.notice(`Attached ${uri} from ${server.name}.`);
    query.messages[0]?.content.push(
      { type: 'text', text: `The resource ${uri}:` },
      ...blocksOf(parts, explorer),
    );
  }
  return query;
}

/** A server's prompt as a query. */
export async function promptQuery(text: string, words: string[], explorer: Explorer): Promise<Query> {
  const prompt = await getPrompt(words, explorer);
  const messages = prompt.messages
    .map(({ role, parts }): Message => {
      // An assistant's turn can't hold an image.
      const sendable: Part[] = role === 'user' ? parts : [{ kind: 'text', text: showParts(parts) ?? '' }];
      return { role, content: blocksOf(sendable, explorer) };
    })
    .filter(({ content }) => content.length > 0);
  if (messages.length === 0) {
    throw new McpChatError('server', 'That prompt is empty, so there is nothing to send.');
  }
  for (const { role, parts } of prompt.messages) {
    explorer.context.terminal.notice(`${role}: ${excerpt(showParts(parts) ?? '', 300)}`);
  }
  // The API answers only a conversation that ends with the user.
  const nudge = messages.at(-1)?.role === 'assistant' ? textQuery('Go on.').messages : [];
  return { text, messages: [...messages, ...nudge] };
}

function blocksOf(parts: Part[], { context }: Explorer): Block[] {
  const { blocks, warnings } = toBlocks(parts, context.invocation.options.maxResultChars);
  for (const warning of warnings) context.terminal.warn(warning);
  return blocks;
}

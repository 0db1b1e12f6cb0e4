import { quote } from 'shlex';
import { McpChatError } from '../../base/errors.ts';
import { excerpt } from '../../base/text.ts';
import type { Chat } from '../../chat/chat.ts';
import type { Exchange } from '../../chat/conversation.ts';
import type { Query } from '../../chat/turn.ts';
import { findByName } from '../../mcp/catalog.ts';
import { type Answer, type Explorer, required } from '../explorer/command.ts';
import { gatherArguments } from '../explorer/gather-arguments.ts';
import { allPrompts, schemaOf } from '../explorer/prompts.ts';
import { splitLine } from '../tool-arguments/split-line.ts';
import { promptQuery, typedQuery } from './queries.ts';

const PROMPT = '/prompt ';

/** Sends queries, and remembers the last one for `/retry`. */
export class QuerySender {
  readonly #chat: Chat;
  /** As it was typed, and what history kept of it. */
  #last?: { text: string; kept?: Exchange };

  constructor(chat: Chat) {
    const resumed = chat.conversation.exchanges.at(-1);
    this.#chat = chat;
    this.#last = resumed && { text: resumed.query, kept: resumed };
  }

  async ask(text: string, explorer: Explorer): Promise<Answer> {
    // Noted first: a query whose resource could not be attached is the one to try again.
    this.#last = { text };
    return this.#send(await typedQuery(text, explorer), explorer);
  }

  /** Arguments that had to be asked for become part of the query's text, so that `/retry` has them. */
  async askPrompt([typed, ...given]: string[], explorer: Explorer): Promise<Answer> {
    const name = required(typed, '/prompt NAME [ARGS]');
    const { item } = findByName(await allPrompts(explorer), name, 'prompt');
    const json = JSON.stringify(await gatherArguments(given, schemaOf(item), explorer));
    const query = await promptQuery(`${PROMPT}${quote(name)} ${json}`, [name, json], explorer);
    return this.#send(query, explorer);
  }

  /** A prompt or a resource is fetched anew, since the server may have changed. */
  async retry(explorer: Explorer): Promise<Answer> {
    if (!this.#last) throw new McpChatError('usage', 'There is no query to retry yet.');
    const { text, kept } = this.#last;
    const { conversation } = this.#chat;
    explorer.context.terminal.notice(`Asking again: ${excerpt(text, 200)}`);
    const query = text.startsWith(PROMPT)
      ? await promptQuery(text, splitLine(text.slice(PROMPT.length)), explorer)
      : await typedQuery(text, explorer);
    if (kept && kept === conversation.exchanges.at(-1)) conversation.undo();
    return this.#send(query, explorer);
  }

  async #send(query: Query, { context, signal }: Explorer): Promise<Answer> {
    const { conversation } = this.#chat;
    const before = conversation.exchanges.length;
    await this.#chat.send(query, signal);
    this.#last = { text: query.text, kept: conversation.exchanges[before] };
    if (!context.terminal.quiet) context.terminal.print('');
    return {};
  }
}

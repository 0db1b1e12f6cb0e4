import { randomBytes } from 'node:crypto';
import { messageOf } from '../base/errors.ts';
import { count } from '../base/text.ts';
import { type Change, Conversation, type Exchange } from '../chat/conversation.ts';
import {
  type ExchangeRecord,
  FORMAT,
  type Header,
  isExchangeRecord,
  readHeader,
  refuseNewer,
  type UndoRecord,
  VERSION,
} from './conversation-format.ts';
import { conversationPath } from './conversation-list.ts';
import { appendRecords, readRecords } from './json-lines.ts';

export interface SaveOptions {
  home: string;
  server: string;
  /** False to read a saved conversation without adding to it. */
  save: boolean;
  warn(message: string): void;
  onWriteError(message: string): void;
}

/** A conversation that appends each change of its history to a file. */
export class ConversationFile {
  readonly id: string;
  readonly conversation: Conversation;
  readonly #options: SaveOptions;
  readonly #header: Header;
  /** The id of each exchange that history holds, in order. */
  readonly #ids: string[];
  /** Records that a failed write left over, which the next one tries again. */
  #unwritten: (ExchangeRecord | UndoRecord)[] = [];

  static create(options: SaveOptions): ConversationFile {
    return new ConversationFile(newId(), [], options);
  }

  static async open(id: string, options: SaveOptions): Promise<ConversationFile> {
    const path = conversationPath(options.home, id);
    const records = new Map<string, ExchangeRecord>();
    let header: Header | undefined;
    let damaged = 0;
    for await (const record of readRecords(path)) {
      if (!header) {
        header = readHeader(record, path);
        refuseNewer(header, path);
      } else if (isExchangeRecord(record)) records.set(record.id, record);
      else if (record?.type === 'undo') records.delete(String(record.id));
      else if (!record || record.type === 'exchange') damaged++;
    }
    if (damaged > 0) options.warn(`Skipped ${count(damaged, 'incomplete line')} of conversation ${id}.`);
    return new ConversationFile(id, [...records.values()], options);
  }

  private constructor(id: string, records: ExchangeRecord[], options: SaveOptions) {
    this.id = id;
    this.#options = options;
    this.#ids = records.map((record) => record.id);
    const time = new Date().toISOString();
    this.#header = {
      format: FORMAT,
      version: VERSION,
      time,
      directory: process.cwd(),
      server: options.server,
    };
    this.conversation = new Conversation(toExchanges(records), (change) => this.#record(change));
  }

  /** Makes this the latest conversation, even though it is empty. */
  touch(): void {
    this.#write();
  }

  #record(change: Change): void {
    if (change.type === 'undo') {
      this.#unwritten.push({ type: 'undo', id: this.#ids.pop() ?? '' });
    } else {
      const id = newId();
      const after = this.#ids.at(-1) ?? null;
      const time = new Date().toISOString();
      this.#unwritten.push({ type: 'exchange', id, after, time, ...change.exchange });
      this.#ids.push(id);
    }
    this.#write();
  }

  #write(): void {
    const { home, save, onWriteError } = this.#options;
    try {
      if (save) appendRecords(conversationPath(home, this.id), this.#header, this.#unwritten);
      this.#unwritten = [];
    } catch (error) {
      onWriteError(messageOf(error));
    }
  }
}

/**
 * Where two chats wrote to one file, or a line was lost, an exchange follows other messages than
 * its thinking is bound to. A mark that matches no context leaves all of that thinking out.
 */
function toExchanges(records: ExchangeRecord[]): Exchange[] {
  let messagesSoFar = 0;
  let lastBreak = 0;
  return records.map(({ query, messages, thinking, after }, index) => {
    messagesSoFar += messages.length;
    if (after !== (records[index - 1]?.id ?? null)) lastBreak = messagesSoFar;
    return { query, messages, thinking: thinking.from >= lastBreak ? thinking : { from: 0, context: '' } };
  });
}

function newId(): string {
  return randomBytes(5).toString('hex');
}

import { McpChatError } from '../base/errors.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import type { Exchange } from '../chat/conversation.ts';
import type { Message } from '../claude/request.ts';

// docs/conversations.md describes this format. What a release wrote must always open.

export const FORMAT = 'mcp-chat-conversation';
export const VERSION = 1;

export interface Header {
  format: typeof FORMAT;
  version: number;
  time: string;
  /** The folder that the chat was held in, for `--continue`. */
  directory: string;
  server: string;
}

export interface ExchangeRecord extends Exchange {
  type: 'exchange';
  id: string;
  /** The exchange before it, as its writer saw history. */
  after: string | null;
  time: string;
}

export interface UndoRecord {
  type: 'undo';
  id: string;
}

export function readHeader(record: JsonObject | undefined, path: string): Header {
  if (record?.format !== FORMAT || typeof record.version !== 'number') {
    throw new McpChatError('config', `${path} is not a saved conversation, or its first line is damaged.`);
  }
  const { version, time, directory, server } = record;
  return {
    format: FORMAT,
    version,
    time: String(time),
    directory: String(directory),
    server: String(server),
  };
}

export function refuseNewer({ version }: Header, path: string): void {
  if (version <= VERSION) return;
  const message = `${path} was saved by a newer mcp-chat (format version ${version}), and was left alone. Upgrade to open it.`;
  throw new McpChatError('config', message);
}

export function isExchangeRecord(record: unknown): record is ExchangeRecord {
  if (!isObject(record) || record.type !== 'exchange') return false;
  const { id, query, messages, thinking } = record;
  const hasMark =
    isObject(thinking) && typeof thinking.from === 'number' && typeof thinking.context === 'string';
  return (
    typeof id === 'string' &&
    typeof query === 'string' &&
    hasMark &&
    Array.isArray(messages) &&
    messages.every(isMessage)
  );
}

function isMessage(value: unknown): value is Message {
  if (!isObject(value) || (value.role !== 'user' && value.role !== 'assistant')) return false;
  return (
    Array.isArray(value.content) &&
    value.content.every((block) => isObject(block) && typeof block.type === 'string')
  );
}

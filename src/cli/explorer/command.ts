import { McpChatError, messageOf } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import type { Server } from '../../mcp/server.ts';
import type { Text } from '../../terminal/text.ts';
import type { CommandContext } from '../context/context.ts';
import type { CallLog } from './call-log.ts';

/** What a command has to work with, in the explorer, in the chat and as a subcommand. */
export interface Explorer {
  context: CommandContext;
  /** Aborts at Ctrl-C. */
  signal: AbortSignal;
  /** Absent from a subcommand, after which there is nothing to inspect. */
  calls?: CallLog;
}

/** What a command found, for people and for `--json`. An error may come with a result that is still shown. */
export interface Answer {
  text?: Text;
  /** In place of the text when stdout is a file or a pipe. */
  bytes?: Buffer;
  json?: object;
  error?: McpChatError;
}

export interface Command {
  usage: string;
  summary: string;
  run(words: string[], explorer: Explorer): Promise<Answer>;
}

export type Commands = Record<string, Command>;

export function required(word: string | undefined, usage: string): string {
  if (word === undefined) throw new McpChatError('usage', `Usage: ${usage}`);
  return word;
}

/** One request to each server at once. When one of several fails, the rest are still shown. */
export async function fromEachServer<T>(
  { context, signal }: Explorer,
  request: (server: Server) => Promise<T>,
): Promise<{ answers: [Server, T][]; error?: McpChatError }> {
  const failures: string[] = [];
  const answers = await Promise.all(
    context.servers.map(async (server): Promise<[Server, T][]> => {
      try {
        return [[server, await request(server)]];
      } catch (error) {
        if (context.servers.length === 1 || signal.aborted) throw error;
        failures.push(`${server.name}: ${messageOf(error)}`);
        return [];
      }
    }),
  );
  const error = failures.length > 0 ? new McpChatError('connect', failures.join('\n')) : undefined;
  return { answers: answers.flat(), error };
}

/** Entries as the servers sent them. With `--config`, each gains its server's key. */
export function rawEntries(lists: [Server, { raw: unknown[] }][]): unknown[] {
  return lists.flatMap(([{ spec }, { raw }]) =>
    raw.map((entry) =>
      spec.name !== undefined && isObject(entry) ? { ...entry, server: spec.name } : entry,
    ),
  );
}

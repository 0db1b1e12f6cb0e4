import type { Tool } from '@modelcontextprotocol/client';
import { McpChatError, messageOf } from '../base/errors.ts';
import { didYouMean } from '../base/text.ts';
import type { Server } from './server.ts';

/** A tool or a prompt, and the server that has it. */
export interface Owned<Item> {
  server: Server;
  item: Item;
  /** What the user calls it: its own name, or `SERVER:NAME` where two servers share that. */
  label: string;
}

export function catalog<Item extends { name: string }>(
  lists: [Server, { entries: Item[] }][],
): Owned<Item>[] {
  const all = lists.flatMap(([server, { entries }]) => entries.map((item) => ({ server, item })));
  const owners = new Map<string, number>();
  for (const { item } of all) owners.set(item.name, (owners.get(item.name) ?? 0) + 1);
  return all.map((owned) => ({
    ...owned,
    label: owners.get(owned.item.name) === 1 ? owned.item.name : fullName(owned),
  }));
}

/** The tools of every server that will list them. One that won't is reported, and the rest go on. */
export async function availableTools(servers: Server[], signal?: AbortSignal): Promise<Owned<Tool>[]> {
  const lists = servers.map(async (server): Promise<[Server, { entries: Tool[] }]> => {
    try {
      return [server, await server.tools(signal)];
    } catch (error) {
      if (signal?.aborted) throw error;
      server.report({ rule: 'list-failed', message: `Its tools could not be listed: ${messageOf(error)}` });
      return [server, { entries: [] }];
    }
  });
  return catalog(await Promise.all(lists));
}

export function fullName({ server, item }: { server: Server; item: { name: string } }): string {
  return `${server.name}:${item.name}`;
}

/** Takes `SERVER:NAME`, or a bare name that is unique. */
export function findByName<Item extends { name: string }>(
  all: Owned<Item>[],
  name: string,
  noun: 'tool' | 'prompt',
): Owned<Item> {
  const found = all.find(({ label }) => label === name) ?? all.find((owned) => fullName(owned) === name);
  if (found) return found;
  const namesakes = all.filter(({ item }) => item.name === name).map(fullName);
  if (namesakes.length > 0) {
    throw new McpChatError(
      'unknown_tool',
      `Several servers have ${name}. Choose one: ${namesakes.join(', ')}.`,
    );
  }
  const labels = all.map(({ label }) => label);
  const hint = didYouMean(name, [...labels, ...all.map(fullName)]) || ` The command "${noun}s" lists them.`;
  throw new McpChatError('unknown_tool', `There is no ${noun} named ${name}.${hint}`);
}

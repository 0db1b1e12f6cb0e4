import { basename } from 'node:path';
import { matchesWildcards } from '../server-spec.ts';
import type { ConfigNode } from './config-node.ts';

/** Lists of servers that are off, in Claude Code and then in Gemini CLI, as paths of keys. */
const DENY_LISTS = [
  ['disabledMcpServers'],
  ['disabledMcpjsonServers'],
  ['deniedMcpServers'],
  ['mcp', 'excluded'],
  ['excludeMCPServers'],
];
/** Lists of the only servers that are on. */
const ALLOW_LISTS = [['allowedMcpServers'], ['mcp', 'allowed'], ['allowMCPServers']];

export const SERVER_LIST_KEYS = [...DENY_LISTS, ...ALLOW_LISTS].flatMap((keys) => keys.slice(-1));

export interface NamedEntry {
  name: string;
  entry: ConfigNode;
  /** The config file that lists it. */
  path: string;
}

/** The setting that switches a server off, if one does. `holders` are the objects that may have one. */
export function switchOf(server: NamedEntry, holders: ConfigNode[]): ConfigNode | undefined {
  const { name, entry } = server;
  if (entry.at('disabled')?.flag()) return entry.at('disabled');
  const flags = [entry.at('enabled')];
  const isListed = (list: ConfigNode): boolean => list.items().some((item) => refersTo(item, server));

  for (const holder of holders) {
    for (const keys of DENY_LISTS) {
      const list = holder.at(...keys);
      // That list is about a project's .mcp.json, so a user's server of the same name stays on.
      const isAboutOthers = keys[0] === 'disabledMcpjsonServers' && basename(server.path) !== '.mcp.json';
      if (list && !isAboutOthers && isListed(list)) return list;
    }
    for (const keys of ALLOW_LISTS) {
      const list = holder.at(...keys);
      // An empty list allows no server in Claude Code, and all of them in Gemini CLI.
      const allowsAll = list?.isEmpty && keys[0] !== 'allowedMcpServers';
      if (list && !allowsAll && !isListed(list)) return list;
    }
    flags.push(holder.at('admin', 'mcp', 'enabled'));
    if (basename(holder.path) === 'mcp-server-enablement.json') flags.push(holder.at(name, 'enabled'));
  }
  return flags.find((flag) => flag?.flag() === false);
}

/** An item is a name or, in Claude Code's settings, an object with a name, a URL or a command. */
function refersTo(item: ConfigNode, { name, entry, path }: NamedEntry): boolean {
  const url = item.at('serverUrl');
  if (url) return matchesWildcards(url.text(), entry.at('url')?.text() ?? '');
  const command = item.at('serverCommand');
  if (command) {
    const words = [entry.at('command'), ...(entry.at('args')?.items() ?? [])];
    return (
      command.items().length === words.length &&
      command.items().every((word, at) => words[at]?.is(word.text()))
    );
  }
  const listed = (item.at('serverName') ?? item).text().trim().toLowerCase();
  const [, plugin, server] = /^plugin:([^:]+):(.*)$/.exec(listed) ?? [];
  const isOfThisPlugin = plugin !== undefined && path.toLowerCase().split(/[\\/]/).includes(plugin);
  return (isOfThisPlugin ? server : listed) === name.toLowerCase();
}

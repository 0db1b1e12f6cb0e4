import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ConfigNode } from './config-node.ts';

const LIST_KEYS = ['mcpServers', 'servers', 'contextServers'];
/** What OpenCode and VS Code keep beside their servers. */
const NOT_SERVERS = ['timeout', 'inputs'];

/** The servers that an object lists: under one of the hosts' keys, or directly. */
export function serversOf(holder: ConfigNode | undefined): [string, ConfigNode][] {
  if (holder?.type !== 'object') return [];
  if (isBareList(holder)) {
    return [...holder.entries()].filter(
      ([name, entry]) => entry.type === 'object' && !NOT_SERVERS.includes(name),
    );
  }
  const servers = new Map<string, ConfigNode>();
  for (const key of LIST_KEYS) {
    for (const [name, entry] of holder.get(key)?.entries() ?? []) {
      if (servers.has(name)) throw entry.error(`"${name}" is also under another list of servers. Keep one`);
      servers.set(name, entry);
    }
  }
  return [...servers];
}

/** A plugin's .mcp.json and OpenCode's `mcp` hold servers directly, with no key around them. */
export function isBareList(holder: ConfigNode | undefined): boolean {
  if (holder?.type !== 'object' || LIST_KEYS.some((key) => holder.get(key))) return false;
  // Editors' settings hold many other things, some of which have a command or a URL too.
  if (holder.get('projects') || serversOf(holder.at('mcp')).length > 0) return false;
  return holder.members().some(([, entry]) => ['command', 'url'].some((key) => entry.at(key)));
}

/** The entries of ~/.claude.json that apply in a folder: that of its Git repository, then its own. */
export function projectsOf(root: ConfigNode, folder: string): ConfigNode[] {
  const projects = root.at('projects');
  if (projects?.type !== 'object') return [];
  const entries = projects.entries();
  const keys = [repositoryOf(folder) ?? folder, folder].map((path) =>
    process.platform === 'win32' ? path.replaceAll('\\', '/') : path,
  );
  return [...new Set(keys)].flatMap((key) => entries.get(key) ?? []).filter(({ type }) => type === 'object');
}

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

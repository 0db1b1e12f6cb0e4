import { basename, dirname, resolve } from 'node:path';
import { McpChatError } from '../../base/errors.ts';
import { didYouMean } from '../../base/text.ts';
import { type Settings, serverEnvironment } from '../environment.ts';
import { userHome } from '../home.ts';
import type { ServerSpec } from '../server-spec.ts';
import { readTextFile } from '../text-file.ts';
import { type AskForInput, Inputs } from './inputs.ts';
import { type ConfigNode, parseJsonc } from './jsonc.ts';
import { type EntryContext, readServerEntry } from './server-entry.ts';

/** Claude Code's ~/.claude.json also holds its history, and grows to megabytes. */
export const MAX_CONFIG_BYTES = 20_000_000;

const HOST_FOLDERS = ['.vscode', '.cursor', '.gemini'];

export interface ServersFileOptions {
  /** The names given with --server. With none, every server that is not disabled is read. */
  only: string[];
  settings: Settings;
  cleanEnv: boolean;
  /** Absent when there is no terminal. */
  ask?: AskForInput;
}

export interface ServersFile {
  specs: ServerSpec[];
  /** The answers to password inputs. */
  secrets: string[];
}

/** Reads the servers of Claude Desktop, Claude Code, Cursor, VS Code or Gemini CLI from that host's file. */
export async function readServersFile(path: string, options: ServersFileOptions): Promise<ServersFile> {
  const { settings, cleanEnv, only, ask } = options;
  const root = parseJsonc(path, await readTextFile(path, MAX_CONFIG_BYTES));
  const holders = holdersIn(root);
  const servers = new Map(holders.flatMap((holder) => [...serversOf(holder)]));
  if (servers.size === 0) throw root.error('no servers are listed here, under "mcpServers" or "servers"');
  const picked = only.length > 0 ? pickNamed(servers, only, path) : pickEnabled(servers, root);

  const folder = dirname(resolve(path));
  const inHostFolder = HOST_FOLDERS.includes(basename(folder));
  const workspaceFolder = inHostFolder ? dirname(folder) : folder;
  const belongsToProject =
    (inHostFolder || basename(path) === '.mcp.json') && workspaceFolder !== userHome(settings.shell);
  const context: EntryContext = {
    environment: settings.merged,
    workspaceFolder,
    inputs: new Inputs(holders, ask),
    bareNames: basename(folder) === '.gemini' || [...servers.values()].some(isGeminiEntry),
    inherited: serverEnvironment(settings.shell, { clean: cleanEnv }),
    // Hosts launch a project's servers in that project, and their relative paths count on it.
    defaultCwd: belongsToProject ? workspaceFolder : undefined,
  };

  const specs: ServerSpec[] = [];
  for (const [name, entry] of picked) specs.push(await readServerEntry(name, entry, context));
  return { specs, secrets: context.inputs.secrets };
}

/**
 * The objects that may list servers: the file itself, `mcp` in VS Code's settings.json, and the current
 * folder's project in ~/.claude.json. As in Claude Code, a project's server wins over one of the same name.
 */
function holdersIn(root: ConfigNode): ConfigNode[] {
  const projects = root.get('projects');
  const here = process.platform === 'win32' ? process.cwd().replaceAll('\\', '/') : process.cwd();
  const project = projects?.type === 'object' ? projects.entries().get(here) : undefined;
  return [root, root.get('mcp'), project].filter((node): node is ConfigNode => node?.type === 'object');
}

function serversOf(holder: ConfigNode): Map<string, ConfigNode> {
  const servers = holder.get('mcpServers')?.entries() ?? new Map<string, ConfigNode>();
  for (const [name, entry] of holder.get('servers')?.entries() ?? []) {
    if (servers.has(name)) throw entry.error(`"${name}" is also under "mcpServers". Keep one`);
    servers.set(name, entry);
  }
  return servers;
}

function pickEnabled(servers: Map<string, ConfigNode>, root: ConfigNode): [string, ConfigNode][] {
  const enabled = [...servers].filter(([, entry]) => !isDisabled(entry));
  if (enabled.length === 0) throw root.error('every server here is disabled');
  return enabled;
}

function pickNamed(servers: Map<string, ConfigNode>, names: string[], path: string): [string, ConfigNode][] {
  return [...new Set(names)].map((name) => {
    const entry = servers.get(name);
    if (!entry) {
      const known = [...servers.keys()];
      const message = `${path} has no server "${name}". It has: ${known.join(', ')}.${didYouMean(name, known)}`;
      throw new McpChatError('usage', message);
    }
    if (isDisabled(entry)) throw entry.error(`"${name}" is disabled. Remove its "disabled" to use it`);
    return [name, entry];
  });
}

function isDisabled(entry: ConfigNode): boolean {
  return entry.get('disabled')?.flag() ?? false;
}

function isGeminiEntry(entry: ConfigNode): boolean {
  return entry.type === 'object' && entry.get('httpUrl') !== undefined;
}

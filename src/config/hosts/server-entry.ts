import { resolve } from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { readDotenv } from '../dotenv-file.ts';
import { isAnthropicVariable, lookUp, serverEnvironment } from '../environment.ts';
import { expandTilde } from '../home.ts';
import { checkedUrl, headerFault, urlFault } from '../http.ts';
import type { HttpSpec, ServerSpec, StdioSpec } from '../server-spec.ts';
import type { ConfigNode } from './jsonc.ts';
import { expand, type Scope } from './variables.ts';

export interface EntryContext extends Scope {
  /** What every launched server inherits. */
  inherited: Record<string, string>;
  defaultCwd: string | undefined;
}

/** The hosts' words for each transport, in lower case and without separators. */
const TRANSPORTS = new Map([
  ['stdio', 'stdio'],
  ['local', 'stdio'],
  ['http', 'http'],
  ['streamablehttp', 'http'],
  ['sse', 'sse'],
]);

/** One server of a config file. Keys that we don't know are ignored. */
export async function readServerEntry(
  name: string,
  entry: ConfigNode,
  context: EntryContext,
): Promise<ServerSpec> {
  const transport = transportOf(entry);
  const command = transport === undefined || transport === 'stdio' ? entry.get('command') : undefined;
  const url = transport === 'stdio' ? undefined : (entry.get('httpUrl') ?? entry.get('url'));
  if (command && url) throw entry.error(`"${name}" has both a command and a URL. Keep one, or add a "type"`);
  if (command) return { name, ...(await readStdio(command, entry, context)) };
  // Gemini CLI's plain `url` means SSE too, but other hosts' does not. Connecting falls back to SSE anyway.
  if (url) {
    return { name, ...(await readHttp(url, entry, context)), ...(transport === 'sse' && { sse: true }) };
  }
  if (transport === undefined) throw entry.error(`"${name}" needs a "command" or a "url"`);
  throw entry.error(`"${name}" needs a "${transport === 'stdio' ? 'command' : 'url'}"`);
}

function transportOf(entry: ConfigNode): string | undefined {
  const type = entry.get('type');
  if (!type) return undefined;
  const transport = TRANSPORTS.get(type.text().toLowerCase().replace(/[-_ ]/g, ''));
  if (!transport) throw type.error('"type" must be "stdio", "http" or "sse"');
  return transport;
}

async function readStdio(commandNode: ConfigNode, entry: ConfigNode, context: EntryContext): Promise<StdioSpec> {
  const command = expandTilde((await expand(commandNode, context)).trim(), context.environment);
  if (command === '') throw commandNode.error('"command" is empty');
  const args: string[] = [];
  for (const arg of entry.get('args')?.items() ?? []) args.push(await expand(arg, context));
  const cwdNode = entry.get('cwd');
  const cwd = (cwdNode && (await readPath(cwdNode, context))) ?? context.defaultCwd;
  return { command, args, env: await readEnv(entry, context), ...(cwd && { cwd }) };
}

async function readEnv(entry: ConfigNode, context: EntryContext): Promise<Record<string, string>> {
  const envFile = entry.get('envFile');
  const own = new Map(envFile ? await readEnvFile(envFile, context) : []);
  const removed: string[] = [];
  for (const [name, node] of entry.get('env')?.entries() ?? []) {
    if (!/^[^=\0]+$/.test(name)) {
      throw node.error('write a variable as "NAME": "value", with no = in its name');
    }
    // In VS Code, null takes a variable away.
    if (node.type === 'null') removed.push(name);
    else own.set(name, await expand(node, context));
  }
  const env = serverEnvironment(context.inherited, { extra: Object.fromEntries(own) });
  for (const name of removed) delete env[name];
  return env;
}

async function readEnvFile(node: ConfigNode, context: EntryContext): Promise<[string, string][]> {
  const path = await readPath(node, context);
  if (path === undefined) return [];
  const values = await readDotenv(path).catch((error: unknown) => {
    throw node.error(messageOf(error).replace(/\.$/, ''));
  });
  // The file is often the very .env that holds our own key, which a server gets only by naming it in `env`.
  return Object.entries(values).filter(
    ([name, value]) => !(isAnthropicVariable(name) && lookUp(context.environment, name) === value),
  );
}

async function readPath(node: ConfigNode, context: EntryContext): Promise<string | undefined> {
  const path = await expand(node, context);
  return path ? resolve(context.workspaceFolder, expandTilde(path, context.environment)) : undefined;
}

async function readHttp(urlNode: ConfigNode, entry: ConfigNode, context: EntryContext): Promise<HttpSpec> {
  const url = await expand(urlNode, context);
  const fault = urlFault(url);
  if (fault) throw urlNode.error(`the URL ${fault}`);
  const headers = await readHeaders(entry, context);
  return { url: checkedUrl(url), headers, ...(await readOAuthClient(entry, context)) };
}

/** Cursor has it under `auth`, in capitals; the other hosts under `oauth`. */
async function readOAuthClient(
  entry: ConfigNode,
  context: EntryContext,
): Promise<Pick<HttpSpec, 'clientId' | 'clientSecret'>> {
  const read = async (key: string, cursorKey: string): Promise<string | undefined> => {
    const node = memberOf(entry.get('oauth'), key) ?? memberOf(entry.get('auth'), cursorKey);
    return node && expand(node, context);
  };
  const clientId = await read('clientId', 'CLIENT_ID');
  if (!clientId) return {};
  const clientSecret = await read('clientSecret', 'CLIENT_SECRET');
  return clientSecret ? { clientId, clientSecret } : { clientId };
}

async function readHeaders(entry: ConfigNode, context: EntryContext): Promise<Record<string, string>> {
  const headers: [string, string][] = [];
  for (const [name, node] of entry.get('headers')?.entries() ?? []) {
    if (node.type === 'null') continue;
    const value = (await expand(node, context)).trim();
    const fault = headerFault(name, value, headers);
    if (fault) throw node.error(fault);
    headers.push([name, value]);
  }
  return Object.fromEntries(headers);
}

/** For keys such as `auth`, which some hosts give a string or a boolean. */
function memberOf(node: ConfigNode | undefined, name: string): ConfigNode | undefined {
  return node?.type === 'object' ? node.get(name) : undefined;
}

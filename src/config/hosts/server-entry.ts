import type { ServerSpec } from '../server-spec.ts';
import { type ConfigNode, simplifyKey } from './config-node.ts';
import { KEYS } from './hosts.ts';
import { readLocal } from './local-entry.ts';
import { readRemote } from './remote-entry.ts';
import { toolListsOf } from './tool-rules.ts';
import { unknownInEntry } from './unknown-keys.ts';
import type { EntryContext } from './variables.ts';

/** The hosts' words for each transport, in lower case and without separators. */
const TRANSPORTS = new Map([
  ['stdio', 'stdio'],
  ['local', 'stdio'],
  ['http', 'http'],
  ['streamablehttp', 'http'],
  ['remote', 'http'],
  ['sse', 'sse'],
]);

/** One server of a config file. Keys that we don't know are ignored, unless they look like a restriction. */
export async function readServerEntry(
  name: string,
  entry: ConfigNode,
  context: EntryContext,
): Promise<ServerSpec> {
  for (const warning of unknownInEntry(entry)) context.warn(warning);
  // Cline can keep all that is about connecting in an object of its own.
  const nested = entry.at('transport', 'command') ?? entry.at('transport', 'url');
  const connection = (nested && entry.get('transport')) ?? entry;
  return { name, ...(await readConnection(name, connection, context)), ...toolListsOf(entry) };
}

async function readConnection(name: string, entry: ConfigNode, context: EntryContext): Promise<ServerSpec> {
  const transport = transportOf(entry);
  const command = transport === undefined || transport === 'stdio' ? entry.get('command') : undefined;
  const url = transport === 'stdio' ? undefined : entry.first(KEYS.url);
  if (command && url) throw entry.error(`"${name}" has both a command and a URL. Keep one, or add a "type"`);
  if (command) return readLocal(command, entry, context);
  // In Gemini CLI and Cline a plain `url` can mean SSE too. Connecting falls back to SSE in any case.
  if (url) return { ...(await readRemote(url, entry, context)), ...(transport === 'sse' && { sse: true }) };
  if (transport === undefined) throw entry.error(`"${name}" needs a "command" or a "url"`);
  throw entry.error(`"${name}" needs a "${transport === 'stdio' ? 'command' : 'url'}"`);
}

function transportOf(entry: ConfigNode): string | undefined {
  const type = entry.get('type');
  // Older versions of Cline wrote `transportType`.
  const written = type ?? entry.get('transportType');
  const transport = written && TRANSPORTS.get(simplifyKey(written.text()));
  if (type && !transport) throw type.error('"type" must be "stdio", "http" or "sse"');
  return transport;
}

import type { CallToolResult } from '@modelcontextprotocol/client';
import { DEFAULTS } from '../base/defaults.ts';
import { McpChatError } from '../base/errors.ts';
import { describeFinding } from '../base/findings.ts';
import { serverEnvironment } from '../config/environment.ts';
import { checkedUrl, parseHeaders } from '../config/http.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import { catalog, findByName } from '../mcp/catalog.ts';
import { Server } from '../mcp/server.ts';
import type { ConnectOptions, Server as Handle, LaunchOptions, RemoteOptions } from './types.ts';

/** @internal What a handle stands for, out of its holder's reach. */
export interface Connected {
  server: Server;
  /** Kept until a chat passes them on, since the library prints nothing. */
  warnings: string[];
}

const MAX_KEPT_WARNINGS = 1000;
const connected = new WeakMap<Handle, Connected>();

export async function connect(options: ConnectOptions): Promise<Handle> {
  const warnings: string[] = [];
  const server = new Server(toSpec(options), {
    protocol: 'auto',
    timeoutSeconds: DEFAULTS.timeoutSeconds,
    connectTimeoutSeconds: DEFAULTS.connectTimeoutSeconds,
    followChanges: true,
    onEvent(event, name) {
      if (warnings.length === MAX_KEPT_WARNINGS) return;
      if (event.type === 'finding') warnings.push(describeFinding(event.finding, name));
      if (event.type === 'notice') warnings.push(event.message);
    },
  });
  await server.connect();
  const handle = handleFor(server);
  connected.set(handle, { server, warnings });
  return handle;
}

/** @internal */
export function connectedBy(handle: Handle): Connected {
  const found = connected.get(handle);
  if (!found) throw new McpChatError('usage', 'Each of `servers` must be what `await connect(…)` gave.');
  return found;
}

function handleFor(server: Server): Handle {
  return {
    info: server.handshake.info,
    protocolVersion: server.handshake.protocolVersion,
    listTools: async () => structuredClone((await server.tools()).entries),
    listResources: async () => (await server.resources()).entries,
    listPrompts: async () => (await server.prompts()).entries,
    async callTool(name, args = {}): Promise<CallToolResult> {
      const { item } = findByName(catalog([[server, await server.tools()]]), name, 'tool');
      const { raw, verdict } = await server.callTool(item, args);
      if (verdict.kind === 'mismatch') throw new McpChatError('schema_mismatch', verdict.reason);
      return { content: [], ...raw };
    },
    readResource: async (uri) => ({ contents: [], ...(await server.readResource(uri)).raw }),
    getPrompt: async (name, args = {}) => ({ messages: [], ...(await server.getPrompt(name, args)).raw }),
    close: () => server.close(),
  };
}

function toSpec(options: ConnectOptions): ServerSpec {
  // Callers in plain JavaScript can pass anything.
  const given: Partial<LaunchOptions & RemoteOptions> = { ...options };
  const { url, headers = {}, command, args = [], env = {}, cwd } = given;
  if (url) {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
    return { url: checkedUrl(String(url)), headers: parseHeaders(lines) };
  }
  if (typeof command !== 'string') throw new McpChatError('usage', 'connect needs a `command` or a `url`.');
  if (!Array.isArray(args)) throw new McpChatError('usage', '`args` must be an array of strings.');
  return { command, args, cwd, env: serverEnvironment(process.env, { extra: env }) };
}

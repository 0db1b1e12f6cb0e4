import { onTestFinished } from 'vitest';
import { McpChatError } from '../../src/base/errors.ts';
import type { HttpSpec } from '../../src/config/server-spec.ts';
import type { ServerOptions } from '../../src/mcp/options.ts';
import { Server } from '../../src/mcp/server.ts';

/** Our `Server` for a URL, not yet connected, and closed when the test ends. */
export function remote(url: string, spec: Partial<HttpSpec> = {}, options: Partial<ServerOptions> = {}) {
  const notices: string[] = [];
  const server = new Server(
    { url, headers: {}, ...spec },
    {
      protocol: 'auto',
      timeoutSeconds: 60,
      connectTimeoutSeconds: 60,
      followChanges: true,
      onEvent: (event) => event.type === 'notice' && notices.push(event.message),
      ...options,
    },
  );
  onTestFinished(() => server.close());
  const call = async (name: string, args = {}, signal?: AbortSignal) => {
    const { parts } = await server.callTool({ name, inputSchema: { type: 'object' } }, args, { signal });
    return parts[0]?.kind === 'text' ? parts[0].text : undefined;
  };
  return { server, notices, call, echo: (text: string) => call('echo', { text }) };
}

export async function connected(...args: Parameters<typeof remote>) {
  const client = remote(...args);
  await client.server.connect();
  return client;
}

/** How the work failed, as `code: message`. */
export function failure(work: Promise<unknown>) {
  return work.then(
    () => 'It did not fail.',
    (error) => (error instanceof McpChatError ? `${error.code}: ${error.message}` : Promise.reject(error)),
  );
}

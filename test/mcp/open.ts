import { onTestFinished } from 'vitest';
import type { ServerSpec } from '../../src/config/server-spec.ts';
import type { ServerEvent, ServerOptions } from '../../src/mcp/options.ts';
import { Server } from '../../src/mcp/server.ts';

/** Our `Server`, not yet connected, with all that it reports. It is closed when the test ends. */
export function create(spec: Partial<ServerSpec>, options: Partial<ServerOptions> = {}) {
  const events: ServerEvent[] = [];
  const server = new Server(('url' in spec ? { headers: {}, ...spec } : { env: {}, ...spec }) as ServerSpec, {
    protocol: 'auto',
    timeoutSeconds: 60,
    connectTimeoutSeconds: 60,
    followChanges: true,
    onEvent: (event) => events.push(event),
    ...options,
  });
  onTestFinished(() => server.close());
  return {
    server,
    events,
    findings: () => events.flatMap((event) => (event.type === 'finding' ? [event.finding] : [])),
    async call(name: string, args = {}, callOptions = {}) {
      const tool = (await server.tools()).entries.find((one) => one.name === name);
      return server.callTool(tool, args, callOptions);
    },
  };
}

export async function open(...args: Parameters<typeof create>) {
  const opened = create(...args);
  await opened.server.connect();
  return opened;
}

export const errorOf = (work: Promise<unknown>) =>
  work.then(
    () => Promise.reject(new Error('It did not fail.')),
    (error) => error,
  );

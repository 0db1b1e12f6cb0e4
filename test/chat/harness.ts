import { onTestFinished } from 'vitest';
import { Chat, textQuery } from '../../src/chat/chat.ts';
import type { LoopEvent } from '../../src/chat/events.ts';
import { Toolbox } from '../../src/chat/toolbox.ts';
import { Server } from '../../src/mcp/server.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import type { StandInApi } from '../support/stand-in-api.ts';

/** A real server process. Its tool list and its results are whatever `load` was last given. */
export async function remoteControlled(modern: boolean) {
  const program = scriptedServer(
    `{ modern: ${modern}, on: {
      'tools/list': () => ({ tools }),
      'tools/call': ({ name, arguments: args }, { id }) => {
        if (name === 'load') {
          ({ tools, answers } = JSON.parse(args.json));
          notify('notifications/tools/list_changed');
          return {};
        }
        if (name === 'hang') notify('notifications/progress', { progressToken: id, progress: 1 });
        else send({ id, ...(answers[args.answer] ?? { result: text('pong') }) });
        return SILENT;
      },
    } }`,
    'let tools = [], answers = []',
  );
  const server = new Server(
    { ...program.spec, env: {} },
    { protocol: 'auto', timeoutSeconds: 30, connectTimeoutSeconds: 30, followChanges: true },
  );
  onTestFinished(() => server.close());
  await server.connect();
  const load = (tools, answers = []) =>
    server.callTool(
      { name: 'load', inputSchema: { type: 'object' } },
      { json: JSON.stringify({ tools, answers }) },
    );
  return { server, program, load };
}

export function chatWith(server: Server, api: StandInApi, stream = true) {
  let listener: (event: LoopEvent) => void;
  const chat = new Chat({
    servers: [server],
    toolbox: new Toolbox([server], { ask: 'never' }),
    credentials: { apiKey: api.key, baseURL: api.url },
    settings: { model: 'claude-sonnet-5-6', maxTokens: 1000 },
    stream,
    instructions: true,
    maxTurns: 3,
    maxResultChars: 200,
    approve: async () => 'yes',
    emit: (event) => listener(event),
  });

  /** Sends a query, and presses Ctrl-C at the first event for which `cancelAt` holds. */
  function send(text: string, cancelAt = (_: LoopEvent) => false) {
    const interrupt = new AbortController();
    listener = (event) => cancelAt(event) && interrupt.abort();
    return chat.send(textQuery(text), interrupt.signal);
  }
  return { chat, send };
}

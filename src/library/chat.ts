import { DEFAULTS } from '../base/defaults.ts';
import { McpChatError } from '../base/errors.ts';
import { Chat, textQuery } from '../chat/chat.ts';
import { type LoopEvent, toPublicEvent } from '../chat/events.ts';
import type { ChatEvent, QueryResult } from '../chat/public-types.ts';
import { Toolbox } from '../chat/toolbox.ts';
import { type Credentials, findCredentials } from '../config/credentials.ts';
import { connect, connectedBy } from './connect.ts';
import type { ChatOptions, ConnectOptions, Chat as Handle, Server } from './types.ts';

export function createChat(options: ChatOptions & { servers: Server[] }): Handle {
  if (!Array.isArray(options?.servers)) {
    throw new McpChatError('usage', 'createChat needs an array of `servers`.');
  }
  const connected = options.servers.map(connectedBy);
  const servers = connected.map(({ server }) => server);
  const listenerErrors: unknown[] = [];

  // A listener that throws must not stop the loop between a tool call and its result.
  function notify(event: ChatEvent): void {
    try {
      options.onEvent?.(event);
    } catch (error) {
      listenerErrors.push(error);
    }
  }

  function emit(event: LoopEvent): void {
    for (const message of connected.flatMap(({ warnings }) => warnings.splice(0))) {
      notify({ type: 'warning', message });
    }
    const publicEvent = options.onEvent && toPublicEvent(event);
    if (publicEvent) notify(publicEvent);
  }

  const chat = new Chat({
    servers,
    toolbox: new Toolbox(servers, { ask: 'destructive' }),
    credentials: credentialsFor(options),
    stream: true,
    settings: {
      model: options.model ?? (process.env.ANTHROPIC_MODEL || DEFAULTS.model),
      maxTokens: wholeNumber('maxTokens', options.maxTokens ?? DEFAULTS.maxTokens, 1),
    },
    system: options.system,
    instructions: true,
    maxTurns: wholeNumber('maxTurns', options.maxTurns ?? DEFAULTS.maxTurns, 0),
    maxResultChars: DEFAULTS.maxResultChars,
    emit,
    async approve({ server, item: { name, annotations = {} } }, args) {
      const request = structuredClone({ server: server.name, name, arguments: args, annotations });
      return (await options.approve?.(request)) === true ? 'yes' : 'no';
    },
  });

  return {
    async send(text, { signal = new AbortController().signal } = {}): Promise<QueryResult> {
      if (typeof text !== 'string' || !text.trim()) throw new McpChatError('usage', 'send needs some text.');
      const result = await chat.send(textQuery(text), signal);
      if (listenerErrors.length > 0) throw listenerErrors.splice(0)[0];
      return result;
    },
  };
}

/** Connects, asks once, and closes. */
export async function runAgent(
  target: ConnectOptions,
  text: string,
  options: ChatOptions = {},
): Promise<QueryResult> {
  const server = await connect(target);
  try {
    return await createChat({ ...options, servers: [server] }).send(text);
  } finally {
    await server.close();
  }
}

function credentialsFor({ apiKey, baseURL }: ChatOptions): Credentials {
  const { env } = process;
  const key = apiKey === undefined ? env : { ANTHROPIC_API_KEY: apiKey };
  const environment = { ...key, ANTHROPIC_BASE_URL: baseURL ?? env.ANTHROPIC_BASE_URL };
  const credentials = findCredentials({ shell: environment, merged: environment });
  if (!credentials) {
    throw new McpChatError('no_key', 'There is no API key. Pass `apiKey`, or set ANTHROPIC_API_KEY.');
  }
  return credentials;
}

function wholeNumber(name: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new McpChatError('usage', `\`${name}\` must be a whole number of ${least} or more.`);
}

import {
  Client,
  type ElicitRequestParams,
  type ElicitResult,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  UrlElicitationRequiredError,
} from '@modelcontextprotocol/client';
import { shorten } from '../base/content.ts';
import { McpChatError, rootCauseOf } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { excerpt } from '../base/text.ts';
import { VERSION } from '../base/version.ts';
import { untilAborted } from '../base/waiting.ts';
import { NO_SDK_TIMEOUT } from './deadlines.ts';
import { RpcError } from './errors.ts';
import { type ConnectionContext, MAX_REMARK_CHARS, MODERN_REVISION, type Protocol } from './options.ts';
import { type BaseTransport, FAILED_ON_OUR_SIDE } from './transport.ts';

/** The official SDK's `Client`, connected over one transport. It ends when that does. */
export class Connection {
  readonly client: Client;
  readonly transport: BaseTransport;
  readonly #context: ConnectionContext;
  #subscribed = false;

  static async open(
    transport: BaseTransport,
    protocol: Protocol,
    ...rest: [AbortSignal] | [ConnectionContext, AbortSignal]
  ): Promise<Connection> {
    const signal = rest.length === 1 ? rest[0] : rest[1];
    const connection = new Connection(transport, protocol, transport.context);
    try {
      await untilAborted(connection.client.connect(transport, { timeout: NO_SDK_TIMEOUT }), signal);
    } catch (error) {
      await transport.close();
      throw transport.loss('connect') ?? error;
    }
    connection.#askForLogs();
    return connection;
  }

  private constructor(transport: BaseTransport, protocol: Protocol, context: ConnectionContext) {
    this.transport = transport;
    this.#context = context;
    this.client = new Client(
      { name: 'mcp-chat', version: VERSION },
      {
        // In auto mode the SDK probes with server/discover, and falls back to initialize.
        versionNegotiation: { mode: protocol === MODERN_REVISION ? { pin: protocol } : protocol },
        capabilities: { elicitation: { form: { applyDefaults: true }, url: {} } },
        logger: {},
      },
    );
    this.client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) =>
      this.#elicit(params, mcpReq.signal),
    );
    this.client.setNotificationHandler('notifications/tools/list_changed', context.onToolsChanged);
    // A handler of its own would never hear of a log whose level MCP lacks, such as `warn`.
    this.client.fallbackNotificationHandler = async ({ method, params = {} }) => {
      if (method === 'notifications/message') this.#log(params);
    };
  }

  get isOpen(): boolean {
    return this.client.transport !== undefined && !this.transport.retired;
  }

  get isModern(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }

  /** To add to each request's parameters: a modern server logs only for a request that asks it to. */
  get meta(): { _meta?: JsonObject } {
    return this.isModern ? { _meta: { [LOG_LEVEL_META_KEY]: 'info' } } : {};
  }

  /** A legacy server announces changes unasked, a modern one only to subscribers. */
  followToolChanges(): void {
    if (this.#subscribed || !this.isModern || !this.client.getServerCapabilities()?.tools?.listChanged) {
      return;
    }
    this.#subscribed = true;
    // Not awaited, so that a server which never acknowledges it can't stall us.
    this.client.listen({ toolsListChanged: true }, { timeout: NO_SDK_TIMEOUT }).then(
      async ({ closed }) => {
        await closed;
        if (!this.isOpen) return;
        this.#subscribed = false;
        this.#context.onToolsChanged();
      },
      () => {
        this.#subscribed = false;
      },
    );
  }

  /** Turns whatever a request was rejected with into a coded error. */
  async explain(error: unknown, signal: AbortSignal): Promise<McpChatError> {
    if (error instanceof McpChatError) return error;
    if (error instanceof UrlElicitationRequiredError) {
      for (const request of error.elicitations) await this.#elicit(request, signal);
      return new McpChatError('server', 'The server needs the user to finish a step in the browser first.');
    }
    if (error instanceof ProtocolError && error.code !== FAILED_ON_OUR_SIDE) return new RpcError(error);
    const message = excerpt(rootCauseOf(error), 500);
    return this.transport.loss('server') ?? new McpChatError('server', message, { cause: error });
  }

  #log({ level: sent, data = null }: JsonObject): void {
    const level = typeof sent === 'string' ? excerpt(sent, 20).toLowerCase() : 'info';
    if (level === 'debug') return;
    const text = typeof data === 'string' ? data : JSON.stringify(data);
    this.#context.emit({ type: 'log', level, text: shorten(text, MAX_REMARK_CHARS) });
  }

  #askForLogs(): void {
    if (this.isModern || !this.client.getServerCapabilities()?.logging) return;
    this.client.setLoggingLevel('info').catch(() => {});
  }

  async #elicit(request: ElicitRequestParams, signal: AbortSignal): Promise<ElicitResult> {
    const { options, name, whileAsking } = this.#context;
    const { elicit } = options;
    return elicit ? whileAsking(() => elicit(request, name(), signal)) : { action: 'decline' };
  }
}

import {
  type Client,
  isSpecType,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  type RequestOptions,
  SERVER_INFO_META_KEY,
  UrlElicitationRequiredError,
} from '@modelcontextprotocol/client';
import { McpChatError, rootCauseOf, toCodedError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { excerpt } from '../base/text.ts';
import { untilAborted } from '../base/waiting.ts';
import { CLIENT_INFO, capabilitiesOf, createClient } from './client/create.ts';
import { elicit } from './client/elicit.ts';
import type { ServerContext } from './context.ts';
import { NO_SDK_TIMEOUT } from './deadlines.ts';
import { isBug, mayHaveRun, RpcError } from './errors.ts';
import type { Handshake, Protocol } from './options.ts';
import type { RunningRequest } from './running-request.ts';
import { type BaseTransport, FAILED_ON_OUR_SIDE } from './transport.ts';

/** The SDK's `Client`, connected over one transport. It ends when the transport does. */
export class Connection {
  handshake: Handshake;
  readonly context: ServerContext;
  #subscription?: 'requested' | 'live';

  static async open(transport: BaseTransport, protocol: Protocol, signal: AbortSignal): Promise<Connection> {
    const client = createClient(protocol, transport.context);
    try {
      await untilAborted(client.connect(transport, { timeout: NO_SDK_TIMEOUT }), signal);
    } catch (error) {
      await transport.close();
      throw transport.loss('connect') ?? error;
    }
    return new Connection(client, transport);
  }

  private constructor(
    readonly client: Client,
    readonly transport: BaseTransport,
  ) {
    this.context = transport.context;
    this.handshake = {
      info: client.getServerVersion(),
      protocolVersion: client.getNegotiatedProtocolVersion() ?? '',
      capabilities: client.getServerCapabilities() ?? {},
      instructions: client.getInstructions(),
    };
    if (!this.isModern && this.handshake.capabilities.logging) client.setLoggingLevel('info').catch(() => {});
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

  /** Whether we would hear of it if the server's tools changed, or the server was restarted. */
  get hearsOfChanges(): boolean {
    if (this.isModern) return this.#subscription === 'live';
    return this.transport.isListening && !this.transport.isStateless;
  }

  /** A legacy server announces changes unasked, a modern one only to subscribers. */
  followToolChanges(): void {
    if (this.#subscription || !this.isModern || !this.handshake.capabilities.tools?.listChanged) return;
    this.#subscription = 'requested';
    // Not awaited, so that a server which never acknowledges it can't stall us.
    this.client.listen({ toolsListChanged: true }, { timeout: NO_SDK_TIMEOUT }).then(
      async ({ closed }) => {
        this.#subscription = 'live';
        await closed;
        this.#subscription = undefined;
        if (this.isOpen) this.context.toolChange ??= 'unannounced';
      },
      () => {
        this.#subscription = undefined;
      },
    );
  }

  /** Asks a stateless server to describe itself again, since it may have been replaced by a new version. */
  async renewHandshake(options: RequestOptions): Promise<void> {
    const { client, handshake } = this;
    const params = {
      protocolVersion: handshake.protocolVersion,
      capabilities: capabilitiesOf('legacy', this.context),
      clientInfo: CLIENT_INFO,
    };
    const answer = await (this.isModern
      ? client.discover(options)
      : client.request({ method: 'initialize', params }, options));
    if (!this.isModern) await client.notification({ method: 'notifications/initialized' });
    const info = this.isModern ? answer._meta?.[SERVER_INFO_META_KEY] : answer.serverInfo;
    const { capabilities, instructions } = answer;
    this.handshake = {
      ...handshake,
      capabilities,
      instructions,
      ...(isSpecType.Implementation(info) && { info }),
    };
  }

  /** Turns whatever a request was rejected with into a coded error. */
  async explain(error: unknown, request: RunningRequest): Promise<McpChatError> {
    if (error instanceof McpChatError || isBug(error)) return toCodedError(error);
    if (error instanceof UrlElicitationRequiredError) {
      for (const params of error.elicitations) await elicit(params, this.context, request.signal, request);
      return new McpChatError('server', 'The server needs the user to finish a step in the browser first.');
    }
    if (error instanceof ProtocolError && error.code !== FAILED_ON_OUR_SIDE) return new RpcError(error);
    const loss = this.transport.loss('server');
    if (loss) return request.settings.toolCall ? mayHaveRun(loss) : loss;
    return new McpChatError('server', excerpt(rootCauseOf(error), 500), { cause: error });
  }
}

import {
  type FetchLike,
  INTERNAL_ERROR,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { endsWithin } from '../../base/waiting.ts';
import { MAX_MESSAGE_BYTES } from '../options.ts';
import { SessionExpired } from '../transport.ts';
import { isEventStream, readText, tapEvents } from './bodies.ts';
import { DROPPED, isPage, MALFORMED, notMcp, PROBE_UNANSWERED, Refusal } from './failures.ts';
import { GRACE_MS, HttpTransport, renewalLimitOf } from './transport.ts';

const PING = JSON.stringify({ jsonrpc: '2.0', id: 'session-check', method: 'ping' });

/**
 * Streamable HTTP: each request is a POST, answered with JSON or with an event stream. Each gets an
 * SDK transport of its own, so that whatever goes wrong is pinned on the right request.
 */
export class StreamableTransport extends HttpTransport {
  // Tells the SDK that a modern request is cancelled by dropping its stream.
  readonly hasPerRequestStream = true;

  readonly #exchanges = new Map<string, StreamableHTTPClientTransport>();
  /** Carries all that is not a request of ours, or its answer. */
  #background?: StreamableHTTPClientTransport;
  #protocolVersion?: string;
  #sessionId?: string;

  async start(): Promise<void> {}

  override setProtocolVersion(version: string): void {
    super.setProtocolVersion(version);
    this.#protocolVersion = version;
  }

  protected post(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    return 'method' in message && 'id' in message ? this.#request(message, options) : this.#tell(message);
  }

  protected abandon(id: RequestId): void {
    this.pending.delete(String(id));
    void this.#exchanges.get(String(id))?.close();
    this.#exchanges.delete(String(id));
  }

  protected async hangUp(sessionLives: boolean): Promise<void> {
    for (const id of this.#exchanges.keys()) this.abandon(id);
    if (!this.#background) return;
    if (sessionLives) await endsWithin(this.#background.terminateSession(), GRACE_MS);
    await this.#background.close();
  }

  #transport(fetch: FetchLike): StreamableHTTPClientTransport {
    const options = { fetch, sessionId: this.#sessionId, protocolVersion: this.#protocolVersion };
    const transport = new StreamableHTTPClientTransport(this.fetcher.url, options);
    void transport.start();
    return transport;
  }

  #tell(message: JSONRPCMessage): Promise<void> {
    this.#background ??= this.#transport(async (url, init = {}) => {
      const response = await this.fetcher.fetch(url, init, renewalLimitOf(init));
      if (!response.ok) return response;
      if (init.method === 'GET' && isEventStream(response)) {
        return tapEvents(response, init, { message: (text) => this.read(text), end: () => {} });
      }
      await response.body?.cancel();
      return new Response(null, { status: 202 });
    });
    return this.#background.send(message);
  }

  async #request(
    request: JSONRPCRequest,
    { headers, requestSignal }: TransportSendOptions = {},
  ): Promise<void> {
    const { id, method } = request;
    const transport = this.#transport((url, init = {}) => this.#fetchAnswer(request, url, init));
    this.#exchanges.set(String(id), transport);
    requestSignal?.addEventListener('abort', () => this.abandon(id));
    try {
      // The SDK reports a stream's end once it has tried to resume it, if the server allows that.
      await transport.send(request, { headers, onRequestStreamEnd: () => this.#giveUp(id, DROPPED) });
    } catch (error) {
      if (error instanceof Refusal && this.#isAnswer(error, method)) {
        this.receive({
          jsonrpc: '2.0',
          id,
          error: error.rpcError ?? { code: INTERNAL_ERROR, message: error.message },
        });
      }
      const answered = !this.pending.has(String(id));
      this.abandon(id);
      if (!answered) throw error;
    }
  }

  /** Modern servers send JSON-RPC errors with a 4xx, and legacy ones turn the probe down in many ways. */
  #isAnswer({ status, rpcError }: Refusal, method: string): boolean {
    if (status < 400 || status > 500 || [401, 403, 429].includes(status)) return false;
    if (method === 'server/discover') return this.context.options.protocol === 'auto' || status === 400;
    return rpcError !== undefined && method !== 'initialize';
  }

  /** Runs for the POST, and again for each GET that resumes its stream. */
  async #fetchAnswer(
    { id, method }: JSONRPCRequest,
    url: string | URL,
    init: RequestInit,
  ): Promise<Response> {
    const response = await this.fetcher.fetch(url, init, 'login').catch(async (error: unknown) => {
      throw init.method === 'POST' && (await this.#sessionIsGone(error, url, init))
        ? new SessionExpired()
        : error;
    });
    if (!response.ok) return response;
    if (method === 'initialize') this.#sessionId ??= response.headers.get('mcp-session-id') ?? undefined;
    if (isEventStream(response)) {
      return tapEvents(response, init, {
        message: (text) => {
          if (!this.read(text, id)) this.#giveUp(id, MALFORMED);
          else if (!this.pending.has(String(id))) setTimeout(() => this.abandon(id), GRACE_MS).unref();
        },
        end: (error) => {
          if (error || !this.pending.has(String(id))) this.#giveUp(id, error?.message ?? DROPPED);
        },
      });
    }
    const text = await readText(response, MAX_MESSAGE_BYTES).catch((error: unknown) => {
      throw error instanceof McpChatError ? error : new McpChatError('server', DROPPED);
    });
    this.read(text, id);
    // Thrown, so that a wrong URL is not taken for a legacy server's way of turning down the probe.
    if (isPage(response) && this.pending.has(String(id))) throw new McpChatError('server', notMcp(response));
    this.#giveUp(id, MALFORMED);
    return new Response(null, { status: 202 });
  }

  /**
   * A server that has forgotten a session should answer 404, and many answer 400. Either may also
   * be about the request itself, so a ping has to be refused too before we say that it never ran.
   */
  async #sessionIsGone(error: unknown, url: string | URL, init: RequestInit): Promise<boolean> {
    const isSign = (sign: unknown): boolean => sign instanceof Refusal && [400, 404].includes(sign.status);
    if (this.#sessionId === undefined || !isSign(error)) return false;
    this.trace('sent', 'message', JSON.parse(PING));
    return this.fetcher.fetch(url, { ...init, body: PING }, 'none').then(() => false, isSign);
  }

  /** Fails a request, unless it has its answer, and lets go of its connection. */
  #giveUp(id: RequestId, reason: string): void {
    if (this.pending.get(String(id)) === 'server/discover') this.report('probe-ignored', PROBE_UNANSWERED);
    this.fail(id, reason);
    this.abandon(id);
  }
}

import { setImmediate } from 'node:timers/promises';
import type {
  JSONRPCMessage,
  JSONRPCRequest,
  Transport,
  TransportSendOptions,
} from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { isObject, parseJson } from '../../base/json.ts';
import { excerpt } from '../../base/text.ts';
import { endsWithin } from '../../base/waiting.ts';
import type { ServerContext } from '../context.ts';
import { BaseTransport, SessionExpired } from '../transport.ts';
import { Dropped, sayWhetherCallRan, sendFailure } from './failures.ts';
import { type Fetcher, renewalLimitOf } from './fetcher.ts';
import { OpenRequest } from './open-request.ts';

/** How long a server gets to finish a stream, to take a cancellation, or to end a session. */
export const GRACE_MS = 1000;

/**
 * What Streamable HTTP and HTTP+SSE share. One of the SDK's transports sends the messages, keeps the
 * session and resumes streams. We read the answers in the `fetch` that we give it, because it would
 * take a message of any size, and drop a malformed one without failing the request that waits for it.
 */
export abstract class HttpTransport extends BaseTransport {
  protected abstract readonly sdk: Transport;
  protected readonly fetcher: Fetcher;
  protected readonly requests = new Map<string, OpenRequest>();
  readonly #otherPosts = new Set<Promise<void>>();
  #closing?: Promise<void>;

  constructor(fetcher: Fetcher, context: ServerContext) {
    super(context);
    this.fetcher = fetcher;
  }

  protected async endSession(): Promise<void> {}

  override setProtocolVersion(version: string): void {
    super.setProtocolVersion(version);
    this.sdk.setProtocolVersion?.(version);
  }

  close(): Promise<void> {
    this.#closing ??= this.#closeNow();
    return this.retired ? Promise.resolve() : this.#closing;
  }

  protected get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  async #closeNow(): Promise<void> {
    for (const request of this.requests.values()) request.end(new Dropped());
    await endsWithin(Promise.allSettled(this.#otherPosts), GRACE_MS);
    await endsWithin(this.endSession(), GRACE_MS);
    await this.#disconnect();
  }

  /** The session is over. Requests in flight go on, since each must still learn whether it ran. */
  protected retire(): void {
    if (this.isClosing) return;
    this.retired = true;
    const endings = Array.from(this.requests.values(), ({ ended }) => ended);
    this.#closing = Promise.all(endings).then(() => this.#disconnect());
  }

  async #disconnect(): Promise<void> {
    await this.sdk.close();
    // Each request's own failure must reach the client first, or it would say "Connection closed".
    await setImmediate();
    this.onclose?.();
  }

  protected async transmit(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if ('method' in message && message.method === 'notifications/cancelled') {
      this.requests.get(String(message.params?.requestId))?.end();
    }
    if (this.retired) throw new SessionExpired();
    if (this.isClosing) throw new McpChatError('server', 'The connection is closed.');
    if ('method' in message && 'id' in message) return this.#request(message, options);
    const post = this.#post(message);
    this.#otherPosts.add(post);
    await post.finally(() => this.#otherPosts.delete(post));
  }

  /** Throws if the request ends with no answer. */
  async #request(message: JSONRPCRequest, options: TransportSendOptions = {}): Promise<void> {
    const request = new OpenRequest(message);
    this.requests.set(String(request.id), request);
    options.requestSignal?.addEventListener('abort', () => request.end());
    const sent = this.sdk.send(message, {
      headers: options.headers,
      requestSignal: request.signal,
      onresumptiontoken: (id) => {
        request.lastEventId = id;
      },
      // The SDK calls this only after it has tried to resume the stream, if the server allows that.
      onRequestStreamEnd: () => request.end(new Dropped()),
    });
    sent.catch((error: unknown) => request.end(sendFailure(error)));

    const failure = await request.ended;
    this.requests.delete(String(request.id));
    if (failure instanceof SessionExpired) this.retire();
    if (!this.pending.delete(String(request.id))) return;
    throw request.method === 'tools/call' ? sayWhetherCallRan(failure) : failure;
  }

  /** Sends a notification, or our answer to a request of the server's. */
  async #post(message: JSONRPCMessage): Promise<void> {
    const method = 'method' in message ? message.method : undefined;
    // The SDK notes the session's id only after our `fetch` has passed on the answer to initialize.
    if (method === 'notifications/initialized') await setImmediate();
    await this.sdk.send(message).catch((error: unknown) => {
      const failure = sendFailure(error);
      if (!method) this.tell(`Our answer to ${this.context.name()} was lost. ${failure.message}`);
      throw failure;
    });
  }

  /** Makes one of the SDK's HTTP requests, which may be for a request of ours. */
  protected fetchFor(
    request: OpenRequest | undefined,
    url: string | URL,
    init: RequestInit,
  ): Promise<Response> {
    if (request) return this.fetcher.fetch(url, { ...init, signal: request.signal }, 'login');
    return this.fetcher.fetch(url, init, renewalLimitOf(init));
  }

  /** Passes on the messages in a body or an event. Returns false if the text is a broken message. */
  protected read(text: string, soleRequest?: OpenRequest): boolean {
    const messages = [parseJson(text)].flat().filter(isObject);
    for (const message of messages) {
      // A server that could not read a request answers it without an id.
      const lacksId = Boolean(message.error) && (message.id ?? null) === null;
      if (lacksId && !soleRequest) {
        this.tell(`${this.context.name()} sent an error that names no request: ${excerpt(text, 300)}`);
      }
      this.receive(lacksId && soleRequest ? { ...message, id: soleRequest.id } : message, text);
    }
    if (messages.length > 0) return true;
    this.trace('received', 'error', text);
    return !text.trimStart().startsWith('{');
  }

  protected isAnswered({ id }: OpenRequest): boolean {
    return !this.pending.has(String(id));
  }

  /** Tells the user of a loss that fails no request. */
  protected tell(message: string): void {
    if (!this.isClosing) this.context.emit({ type: 'notice', message });
  }
}

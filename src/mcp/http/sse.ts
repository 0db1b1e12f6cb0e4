import { type JSONRPCMessage, SSEClientTransport } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { isObject, parseJson } from '../../base/json.ts';
import { anySignal } from '../../base/waiting.ts';
import { idInFragment } from '../stdio/framing.ts';
import { SessionExpired } from '../transport.ts';
import { isEventStream, tapEvents } from './bodies.ts';
import { MALFORMED, notMcp, Refusal } from './failures.ts';
import { HttpTransport, renewalLimitOf } from './transport.ts';

/** The old HTTP+SSE transport: we post each message, and all answers come on one stream. */
export class SseTransport extends HttpTransport {
  readonly #transport = new SSEClientTransport(this.fetcher.url, {
    fetch: (url, init = {}) => (init.method === 'POST' ? this.#deliver(url, init) : this.#listen(url, init)),
  });
  readonly #posting = new Map<string, AbortController>();

  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#transport.onclose = () => reject(new McpChatError('connect', 'The connection is closed.'));
      this.#transport.start().then(resolve, reject);
    });
  }

  override setProtocolVersion(version: string): void {
    super.setProtocolVersion(version);
    this.#transport.setProtocolVersion(version);
  }

  protected post(message: JSONRPCMessage): Promise<void> {
    return this.#transport.send(message);
  }

  protected abandon(id: string): void {
    this.#posting.get(id)?.abort();
  }

  protected hangUp(): Promise<void> {
    return this.#transport.close();
  }

  async #deliver(url: string | URL, init: RequestInit): Promise<Response> {
    const message = parseJson(String(init.body));
    const id = isObject(message) && 'method' in message && 'id' in message ? String(message.id) : '';
    const canceller = new AbortController();
    if (id) this.#posting.set(id, canceller);
    try {
      const signal = anySignal(init.signal ?? undefined, canceller.signal);
      const response = await this.fetcher.fetch(url, { ...init, signal }, renewalLimitOf(init));
      await response.body?.cancel();
      return new Response(null, response);
    } catch (error) {
      this.pending.delete(id);
      // The address that we post to is the session's own, so this request reached no tool.
      throw error instanceof Refusal && error.status === 404 ? new SessionExpired() : error;
    } finally {
      this.#posting.delete(id);
    }
  }

  /** The session lasts as long as this stream, so the SDK is not left to open it again. */
  async #listen(url: string | URL, init: RequestInit): Promise<Response> {
    try {
      const response = await this.fetcher.fetch(url, init, 'login');
      if (!response.ok) return response;
      if (!isEventStream(response)) throw new McpChatError('connect', notMcp(response));
      return tapEvents(response, init, {
        message: (text) => this.#onEvent(text),
        end: (error) =>
          this.#lose(error ?? new McpChatError('server', 'The connection to the server was lost.')),
      });
    } catch (error) {
      if (error instanceof McpChatError) this.#lose(error);
      throw error;
    }
  }

  #onEvent(text: string): void {
    const waiting = [...this.pending.keys()];
    if (this.read(text, waiting.length === 1 ? waiting[0] : undefined)) return;
    const id = idInFragment(text, 'start') ?? idInFragment(text.slice(-100), 'end');
    for (const suspect of id === undefined ? waiting : [id]) this.fail(suspect, MALFORMED);
  }

  #lose(reason: McpChatError): void {
    if (this.isClosing) return;
    this.lost = reason;
    void this.close();
  }
}

import type { JSONRPCMessage, RequestId, TransportSendOptions } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { isObject, parseJson } from '../../base/json.ts';
import { endsWithin } from '../../base/waiting.ts';
import type { ConnectionContext } from '../options.ts';
import { BaseTransport, SessionExpired } from '../transport.ts';
import type { Fetcher, RenewalLimit } from './fetcher.ts';

/** How long a server gets for each small step of parting. */
export const GRACE_MS = 1000;

/** What the two HTTP transports share. The SDK sends the requests; we read the answers. */
export abstract class HttpTransport extends BaseTransport {
  protected readonly fetcher: Fetcher;
  protected lost?: McpChatError;
  readonly #posts = new Set<Promise<void>>();
  #expired = false;
  #closing?: Promise<void>;

  constructor(fetcher: Fetcher, context: ConnectionContext) {
    super(context);
    this.fetcher = fetcher;
  }

  protected abstract post(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void>;
  /** Lets go of a request, so that it is never sent if it still waits for a login. */
  protected abstract abandon(id: string): void;
  protected abstract hangUp(sessionLives: boolean): Promise<void>;

  close(): Promise<void> {
    this.#closing ??= this.#part();
    return this.#closing;
  }

  loss(): McpChatError | undefined {
    return this.lost;
  }

  protected get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  protected async transmit(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if ('method' in message && message.method === 'notifications/cancelled') {
      this.abandon(String(message.params?.requestId));
    }
    if (this.#expired) throw new SessionExpired();
    if (this.isClosing) throw new McpChatError('server', 'The connection is closed.');
    const post = this.post(message, options);
    this.#posts.add(post);
    try {
      await post;
    } catch (error) {
      this.#expired ||= error instanceof SessionExpired;
      throw error;
    } finally {
      this.#posts.delete(post);
    }
  }

  /** Cancellations get the time to arrive and, after an expiry, requests to learn that they never ran. */
  async #part(): Promise<void> {
    if (!this.lost) {
      if (!this.#expired) for (const id of this.pending.keys()) this.abandon(id);
      await endsWithin(Promise.allSettled(this.#posts), GRACE_MS);
    }
    await this.hangUp(!this.#expired);
    this.onclose?.();
  }

  /** Passes on the messages of a body or an event. Gives false if the text set out to be one, and is broken. */
  protected read(text: string, soleRequest?: RequestId): boolean {
    const messages = [parseJson(text)].flat().filter(isObject);
    for (const message of messages) {
      // A server that could not read a request answers it without an id.
      const lacksId = 'error' in message && (message.id ?? null) === null;
      this.receive(lacksId && soleRequest !== undefined ? { ...message, id: soleRequest } : message);
    }
    if (messages.length > 0) return true;
    this.trace('received', 'error', text);
    return !text.trimStart().startsWith('{');
  }
}

/** No browser opens for a request that the user is not waiting for. */
export function renewalLimitOf({ method, body }: RequestInit): RenewalLimit {
  if (method === 'DELETE') return 'none';
  const message = typeof body === 'string' ? parseJson(body) : undefined;
  return isObject(message) && message.method !== 'notifications/cancelled' ? 'login' : 'refresh';
}

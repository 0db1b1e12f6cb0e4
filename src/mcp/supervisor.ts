import { basename } from 'node:path';
import type { Progress, RequestOptions } from '@modelcontextprotocol/client';
import { McpChatError } from '../base/errors.ts';
import { excerpt } from '../base/text.ts';
import { anySignal, cancelled, untilAborted } from '../base/waiting.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import { connectOnce } from './connect.ts';
import type { Connection } from './connection.ts';
import { Deadlines, NO_SDK_TIMEOUT } from './deadlines.ts';
import type { ConnectionContext, ServerEvent, ServerOptions } from './options.ts';
import { SessionExpired } from './transport.ts';

/** Restarts in a row, with no tool call answered in between, before a server is given up on. */
const MAX_RESTARTS = 3;

export interface CallOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

type Send<T> = (connection: Connection, options: RequestOptions) => Promise<T>;

/** Keeps one server reachable: connects, times requests, and connects again after a crash. */
export class Supervisor {
  /** The latest connection, which may have ended since. */
  connection?: Connection;
  readonly #spec: ServerSpec;
  readonly #context: ConnectionContext;
  readonly #deadlines = new Deadlines();
  readonly #closed = new AbortController();
  readonly #reported = new Set<string>();
  #connecting?: { connection: Promise<Connection>; abandoned: AbortController };
  #restarts = 0;
  #requestsInFlight = 0;

  constructor(spec: ServerSpec, options: ServerOptions, onToolsChanged: () => void) {
    this.#spec = spec;
    this.#context = {
      options,
      onToolsChanged,
      name: () => this.name,
      emit: (event) => this.emit(event),
      whileAsking: (ask) => this.#deadlines.whileAsking(ask),
    };
  }

  get name(): string {
    const spec = this.#spec;
    const ownName = excerpt(this.connection?.client.getServerVersion()?.name ?? '', 200);
    return spec.name ?? (ownName || ('url' in spec ? new URL(spec.url).host : basename(spec.command)));
  }

  /** A finding is passed on once, however often its fault comes back. */
  emit(event: ServerEvent): void {
    if (event.type === 'finding') {
      const key = JSON.stringify(event.finding);
      if (this.#reported.has(key)) return;
      this.#reported.add(key);
    }
    this.#context.options.onEvent?.(event, this.name);
  }

  /** Starts afresh, stopping what runs now and what is still starting. */
  async connect(signal?: AbortSignal): Promise<void> {
    if (this.#connecting) await this.#abandonConnecting();
    this.#restarts = 0;
    this.#reported.clear();
    await untilAborted(this.#reconnect(), signal);
  }

  /** A server that answers a call is not one that keeps crashing. */
  noteCallAnswered(): void {
    this.#restarts = 0;
  }

  /** A request that the server may have acted on is never repeated. */
  async request<T>(send: Send<T>, watch: CallOptions = {}): Promise<T> {
    const connection = await untilAborted(this.#openConnection(), watch.signal);
    try {
      return await this.#sendOnce(connection, send, watch);
    } catch (error) {
      if (!(error instanceof SessionExpired)) throw error;
      await connection.transport.close();
      return this.#sendOnce(await untilAborted(this.#openConnection(), watch.signal), send, watch);
    }
  }

  async #sendOnce<T>(connection: Connection, send: Send<T>, watch: CallOptions): Promise<T> {
    const { timeoutSeconds } = this.#context.options;
    const deadline = this.#deadlines.start(timeoutSeconds);
    const signal = anySignal(deadline.signal, watch.signal, this.#closed.signal);
    const onprogress = (progress: Progress): void => {
      deadline.restart();
      watch.onProgress?.(progress);
    };
    this.#requestsInFlight++;
    try {
      // When the signal aborts, the SDK tells the server.
      return await send(connection, {
        signal,
        timeout: NO_SDK_TIMEOUT,
        ...(watch.onProgress && { onprogress }),
      });
    } catch (error) {
      if (deadline.signal.aborted) {
        const message = `The request timed out after ${timeoutSeconds} s and was cancelled (--timeout allows more).`;
        throw new McpChatError('timeout', message);
      }
      throw signal.aborted ? cancelled() : await connection.explain(error, signal);
    } finally {
      this.#requestsInFlight--;
      deadline.clear();
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#abandonConnecting();
    await this.connection?.transport.close();
  }

  async #openConnection(): Promise<Connection> {
    if (this.#closed.signal.aborted) throw new McpChatError('usage', 'This server has been closed.');
    if (this.#connecting) return this.#connecting.connection;
    if (this.connection?.isOpen) return this.connection;
    if ('url' in this.#spec) {
      // A remote server comes back without our help, so it is never given up on.
      this.emit({ type: 'notice', message: `Reconnecting to ${this.name}.` });
      return this.#reconnect();
    }
    if (++this.#restarts > MAX_RESTARTS) {
      const message = `Gave up on ${this.name}, which keeps crashing (${MAX_RESTARTS} restarts in a row). Fix it, then reload.`;
      throw new McpChatError('server', message);
    }
    this.emit({ type: 'notice', message: `Restarting ${this.name}.` });
    return this.#reconnect();
  }

  #reconnect(): Promise<Connection> {
    if (!this.#connecting) {
      const abandoned = new AbortController();
      const signal = anySignal(abandoned.signal, this.#closed.signal);
      const connection = this.#replaceConnection(signal).finally(() => {
        this.#connecting = undefined;
      });
      this.#connecting = { connection, abandoned };
    }
    return this.#connecting.connection;
  }

  async #abandonConnecting(): Promise<void> {
    this.#connecting?.abandoned.abort();
    await this.#connecting?.connection.catch(() => {});
  }

  async #replaceConnection(signal: AbortSignal): Promise<Connection> {
    if (this.connection) await this.connection.transport.close();
    if (signal.aborted) throw cancelled();
    const connection = await connectOnce(this.#spec, this.#context, this.#deadlines, signal);
    connection.client.onclose = () => {
      const loss = connection.transport.loss('server');
      // A request in flight reports the loss itself.
      if (loss && this.#requestsInFlight === 0) this.emit({ type: 'notice', message: loss.message });
    };
    this.connection = connection;
    this.#context.onToolsChanged();
    return connection;
  }
}

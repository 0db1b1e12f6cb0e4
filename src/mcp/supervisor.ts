import { McpChatError } from '../base/errors.ts';
import { excerpt } from '../base/text.ts';
import { anySignal, cancelled, untilAborted } from '../base/waiting.ts';
import { connect } from './connect.ts';
import type { Connection } from './connection.ts';
import type { ServerContext } from './context.ts';
import { didNotRun, mayHaveRun } from './errors.ts';
import { type RequestSettings, RunningRequest } from './running-request.ts';
import { SessionExpired } from './transport.ts';

/** Restarts in a row, with no tool call answered in between, before a server is given up on. */
const MAX_RESTARTS = 3;

type Send<T> = (connection: Connection, request: RunningRequest) => Promise<T>;

/** Keeps one server reachable: it connects again after a crash, or when a session has expired. */
export class Supervisor {
  /** The latest connection, which may have ended since. */
  connection?: Connection;
  readonly #context: ServerContext;
  readonly #closed = new AbortController();
  #connecting?: { connection: Promise<Connection>; abandoned: AbortController };
  #restarts = 0;

  constructor(context: ServerContext) {
    this.#context = context;
  }

  /** Starts afresh, stopping what runs now and what is still starting. */
  async connect(signal?: AbortSignal, waitSeconds?: number): Promise<void> {
    if (this.#connecting) await this.#abandonConnecting();
    this.#restarts = 0;
    await untilAborted(this.#reconnect(waitSeconds), signal);
    this.#context.throwListenerError();
  }

  /** A request that the server may have acted on is never repeated. */
  async request<T>(send: Send<T>, settings: RequestSettings = {}): Promise<T> {
    const connection = await this.#connectionFor(settings);
    try {
      return await this.#sendOnce(connection, send, settings);
    } catch (error) {
      if (!(error instanceof SessionExpired)) throw error;
      await connection.transport.close();
      return await this.#sendOnce(await this.#connectionFor(settings), send, settings);
    } finally {
      this.#context.throwListenerError();
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#abandonConnecting();
    await this.connection?.transport.close();
  }

  async #sendOnce<T>(connection: Connection, send: Send<T>, settings: RequestSettings): Promise<T> {
    const request = new RunningRequest(this.#context, settings, this.#closed.signal);
    try {
      const answer = await send(connection, request);
      if (settings.toolCall) this.#restarts = 0;
      return answer;
    } catch (error) {
      const { timeout } = request;
      if (timeout) throw settings.toolCall ? mayHaveRun(timeout) : timeout;
      throw request.signal.aborted ? cancelled() : await connection.explain(error, request);
    } finally {
      request.end();
    }
  }

  async #connectionFor({ signal, toolCall }: RequestSettings): Promise<Connection> {
    try {
      return await untilAborted(this.#openConnection(), signal);
    } catch (error) {
      const failedToConnect = error instanceof McpChatError && error.code === 'connect';
      throw failedToConnect && toolCall ? didNotRun(error) : error;
    }
  }

  async #openConnection(): Promise<Connection> {
    if (this.#closed.signal.aborted) throw new McpChatError('usage', 'This server has been closed.');
    if (this.#connecting) return this.#connecting.connection;
    if (this.connection?.isOpen) return this.connection;
    const name = this.#context.name();
    // A remote server comes back without our help, so it is never given up on.
    const isRemote = 'url' in this.#context.spec;
    if (!isRemote && ++this.#restarts > MAX_RESTARTS) {
      const message = `Gave up on ${name}, which keeps crashing (${MAX_RESTARTS} restarts in a row).`;
      throw new McpChatError('server', message, { advice: ['reload'] });
    }
    this.#context.emit({
      type: 'notice',
      message: `${isRemote ? 'Reconnecting to' : 'Restarting'} ${name}.`,
    });
    return this.#reconnect();
  }

  #reconnect(waitSeconds?: number): Promise<Connection> {
    if (!this.#connecting) {
      const abandoned = new AbortController();
      const signal = anySignal(abandoned.signal, this.#closed.signal);
      const connection = this.#replaceConnection(signal, waitSeconds).finally(() => {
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

  async #replaceConnection(signal: AbortSignal, waitSeconds?: number): Promise<Connection> {
    const context = this.#context;
    if (this.connection) await this.connection.transport.close();
    if (signal.aborted) throw cancelled();
    const connection = await connect(context, signal, waitSeconds);
    connection.client.onclose = () => {
      const loss = connection.transport.loss('server');
      // A request in flight reports the loss itself.
      if (loss && context.requests.size === 0) context.emit({ type: 'notice', message: loss.message });
    };
    this.connection = connection;
    context.ownName = excerpt(connection.handshake.info?.name ?? '', 200);
    context.toolChange = 'unannounced';
    return connection;
  }
}

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { McpChatError, messageOf, systemCodeOf } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { endsWithin, untilAborted } from '../../base/waiting.ts';
import { PORTLESS_LOOPBACK } from '../../config/http.ts';

export const LOGIN_WAIT_MINUTES = 5;
/** A known port can be registered along with a client ID, and forwarded over SSH. */
const PREFERRED_PORT = 17653;

/** For each port that the user chose, when our latest login on it ends. Several servers may share one. */
const portReleased = new Map<number, Promise<unknown>>();

/** The page that the browser comes back to after a login. It listens on this machine only. */
export class Callback {
  readonly state = randomBytes(24).toString('base64url');
  readonly #redirect: string;
  readonly #server = createServer((request, response) => this.#serve(request, response));
  readonly #closed = new Promise((resolve) => this.#server.once('close', resolve));
  #deliver?: (params: URLSearchParams) => void;
  readonly #answer = new Promise<URLSearchParams>((resolve) => {
    this.#deliver = resolve;
  });

  /** If a registered client's redirect names a port, no other will do. */
  static async listen(redirect = 'http://127.0.0.1/callback', signal?: AbortSignal): Promise<Callback> {
    const callback = new Callback(redirect);
    try {
      if (!PORTLESS_LOOPBACK.test(redirect)) await callback.#listenAt(new URL(redirect), signal);
      else await callback.#listenOn(PREFERRED_PORT).catch(() => callback.#listenOn(0));
      return callback;
    } catch (error) {
      callback.close();
      if (error instanceof McpChatError) throw error;
      const message = `Could not listen for the login at ${callback.url}: ${messageOf(error)}.`;
      const isTaken = systemCodeOf(error) === 'EADDRINUSE';
      throw new McpChatError('connect', message, { advice: isTaken ? ['other-callback-url'] : [] });
    }
  }

  private constructor(redirect: string) {
    this.#redirect = redirect;
  }

  get url(): string {
    const address = this.#server.address();
    return this.#redirect.replace(
      PORTLESS_LOOPBACK,
      `$&:${isObject(address) ? address.port : PREFERRED_PORT}`,
    );
  }

  async answer(signal: AbortSignal | undefined): Promise<URLSearchParams> {
    const answer = untilAborted(this.#answer, signal);
    if (await endsWithin(answer, LOGIN_WAIT_MINUTES * 60_000)) return answer;
    throw new McpChatError('connect', `The login was not finished within ${LOGIN_WAIT_MINUTES} minutes.`);
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #listenAt(url: URL, signal: AbortSignal | undefined): Promise<void> {
    const port = Number(url.port || 80);
    const earlier = portReleased.get(port) ?? Promise.resolve();
    portReleased.set(
      port,
      Promise.all([earlier, this.#closed]).then(() => {}),
    );
    await untilAborted(earlier, signal);
    await this.#listenOn(port, url.hostname === '[::1]' ? '::1' : undefined);
  }

  #listenOn(port: number, host = '127.0.0.1'): Promise<unknown> {
    return once(this.#server.listen(port, host), 'listening');
  }

  #serve(request: IncomingMessage, response: ServerResponse): void {
    const params = new URLSearchParams(request.url?.replace(/^[^?]*/, ''));
    // Any page can send the browser here. Only the login that we began knows the state.
    const isOurs = params.get('state') === this.state;
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain', connection: 'close' });
    if (!isOurs) {
      response.end('This is not the login that mcp-chat is waiting for.');
      return;
    }
    response.on('close', () => this.#deliver?.(params));
    response.end('You can close this tab, and go back to mcp-chat.');
  }
}

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { McpChatError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { endsWithin, untilAborted } from '../../base/waiting.ts';

export const LOGIN_WAIT_MINUTES = 5;
/** A known port can be registered along with a client ID, and forwarded over SSH. */
const PREFERRED_PORT = 17653;

/** Where the browser comes back to after a login. It listens on this machine only. */
export class Callback {
  readonly state = randomBytes(24).toString('base64url');
  readonly #server = createServer((request, response) => this.#serve(request, response));
  #deliver?: (params: URLSearchParams) => void;
  readonly #answer = new Promise<URLSearchParams>((resolve) => {
    this.#deliver = resolve;
  });

  static async listen(): Promise<Callback> {
    const callback = new Callback();
    const listen = (port: number): Promise<unknown> =>
      once(callback.#server.listen(port, '127.0.0.1'), 'listening');
    await listen(PREFERRED_PORT).catch(() => listen(0));
    return callback;
  }

  get url(): string {
    const address = this.#server.address();
    return `http://127.0.0.1:${isObject(address) ? address.port : PREFERRED_PORT}/callback`;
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

  #serve(request: IncomingMessage, response: ServerResponse): void {
    const params = new URLSearchParams(request.url?.replace(/^\/callback\?/, ''));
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

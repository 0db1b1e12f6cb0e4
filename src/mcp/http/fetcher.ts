import { extractWWWAuthenticateParams } from '@modelcontextprotocol/client';
import { proxiedFetch } from '../../base/fetch.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import { Login, type Renewal } from '../oauth/login.ts';
import type { ConnectionContext } from '../options.ts';
import { networkFailure, redirectOf, refusalOf } from './failures.ts';
import { ServerSecrets } from './secrets.ts';

/** How far a request may go to get a token. One that the user is not waiting for opens no browser. */
export type RenewalLimit = 'none' | 'refresh' | 'login';

/** A refresh, then a login, then one for a wider scope. */
const MAX_RENEWALS = 3;

/** A server's URL and the credentials for it, which outlast any one connection. */
export class Fetcher {
  readonly url: URL;
  readonly #headers: Headers;
  readonly #secrets: ServerSecrets;
  readonly #login?: Login;

  constructor(spec: HttpSpec, context: ConnectionContext) {
    const { auth, trace } = context.options;
    this.url = new URL(spec.url);
    this.#headers = new Headers(spec.headers);
    this.#secrets = new ServerSecrets(spec, trace);
    if (auth && !this.#headers.has('authorization')) {
      this.#login = new Login({ spec, auth, context, secrets: this.#secrets, fetch: this.#plainFetch });
    }
  }

  /** Gives a success, or a redirect within the origin for the SDK to follow. Anything else is thrown. */
  async fetch(url: string | URL, init: RequestInit, limit: RenewalLimit): Promise<Response> {
    const tried: Renewal[] = [];
    for (;;) {
      const token = await this.#login?.token();
      const headers = new Headers(init.headers);
      if (token && this.#isOwn(url)) headers.set('authorization', `Bearer ${token}`);
      const response = await this.#plainFetch(url, { ...init, headers }).catch((error: unknown) => {
        throw networkFailure(error, url);
      });
      if (response.ok || this.#mayFollow(response, init)) return response;

      const challenge = extractWWWAuthenticateParams(response);
      const needsScope = response.status === 403 && challenge.error === 'insufficient_scope';
      const refusal = await refusalOf(response, this.#secrets, this.#advice(response.status));
      const canHelp = needsScope
        ? !tried.includes('step-up')
        : response.status === 401 && tried.every((renewal) => renewal === 'refresh');
      if (!this.#login || limit === 'none' || !canHelp || tried.length === MAX_RENEWALS) throw refusal;

      // A request that was refused for its token never ran, so it is safe to send again.
      const renewal = await this.#login.renew({
        ...challenge,
        refusedToken: token,
        needsScope,
        mayRefresh: !needsScope && tried.length === 0,
        mayAsk: limit === 'login',
        signal: init.signal ?? undefined,
      });
      tried.push(renewal);
    }
  }

  /** The SDK would send `requestInit` headers to an authorization server too, so they are added here. */
  readonly #plainFetch = (url: string | URL, init: RequestInit = {}): Promise<Response> => {
    const headers = new Headers(this.#isOwn(url) ? this.#headers : undefined);
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    return proxiedFetch(url, { ...init, headers, redirect: 'manual' });
  };

  #isOwn(url: string | URL): boolean {
    return new URL(url).origin === this.url.origin;
  }

  #mayFollow(response: Response, { method = 'GET' }: RequestInit): boolean {
    const target = redirectOf(response);
    const keepsMethod = method === 'GET' || response.status >= 307;
    return target !== undefined && this.#isOwn(target) && keepsMethod;
  }

  #advice(status: number): string | undefined {
    if (status !== 401) return undefined;
    if (this.#login) return 'It does not accept the token that its own login gave us.';
    if (this.#headers.has('authorization')) {
      return 'It does not accept the Authorization header that you gave.';
    }
    return 'It needs credentials: give it a header such as "Authorization: Bearer TOKEN".';
  }
}

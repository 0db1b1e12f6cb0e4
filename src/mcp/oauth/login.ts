import type { FetchLike } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { cancelled, Queue } from '../../base/waiting.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import type { ServerContext } from '../context.ts';
import type { ServerSecrets } from '../http/secrets.ts';
import type { AuthOptions } from '../options.ts';
import { Attempt } from './attempt.ts';
import { logInWithBrowser } from './browser-login.ts';
import type { OAuthClient } from './provider.ts';
import { SavedLogin } from './saved-login.ts';
import { covers, scopeToRequest } from './scopes.ts';
import type { Grant } from './token-file.ts';
import { logInAsClient, refresh } from './without-browser.ts';

/** How we got a token. A step-up is a login for a wider scope. */
export type Renewal = 'refresh' | 'login' | 'step-up';

/** Why a request was refused, and what may be done about it. */
export interface Challenge {
  refusedToken?: string;
  resourceMetadataUrl?: URL;
  scope?: string;
  needsScope: boolean;
  mayRefresh: boolean;
  mayAsk: boolean;
  signal?: AbortSignal;
}

export interface LoginOptions {
  spec: HttpSpec;
  auth: AuthOptions;
  context: ServerContext;
  secrets: ServerSecrets;
  fetch: FetchLike;
}

/** Holds the OAuth token of one server, and gets another when that is refused. */
export class Login {
  readonly #options: LoginOptions;
  readonly #saved: SavedLogin;
  /** Requests that are refused together wait in line, so the later ones find the first one's token. */
  readonly #renewals = new Queue();
  #loaded?: Promise<void>;
  #failure?: unknown;

  constructor(options: LoginOptions) {
    this.#options = options;
    this.#saved = new SavedLogin(options);
    options.secrets.add(options.spec.clientSecret);
  }

  async token(): Promise<string | undefined> {
    this.#loaded ??= this.#saved.load();
    await this.#loaded;
    return this.#saved.grant?.accessToken;
  }

  renew(challenge: Challenge): Promise<Renewal> {
    const earlierFailure = this.#failure;
    return this.#renewals.run(async () => {
      // A user who has just said no is not asked again for each request in the queue.
      if (this.#failure !== earlierFailure) throw this.#failure;
      try {
        const refreshed = await this.#saved.file.locked(() => this.#refresh(challenge), challenge.signal);
        if (!refreshed) await this.#saved.save(await this.#logIn(challenge), 'login');
      } catch (error) {
        if (challenge.mayAsk && !challenge.signal?.aborted) this.#failure = error;
        throw error;
      }
      if (challenge.needsScope) return 'step-up';
      return this.#saved.isNew ? 'login' : 'refresh';
    });
  }

  /** Returns whether we now have a better token, which another request or process may have fetched. */
  async #refresh(challenge: Challenge): Promise<boolean> {
    const { refusedToken, needsScope, scope, mayRefresh } = challenge;
    await this.#saved.load();
    const { grant } = this.#saved;
    if (!grant) return false;
    if (grant.accessToken !== refusedToken && (!needsScope || covers(grant.scope, scope))) return true;
    const refreshed = mayRefresh && grant.refreshToken && (await refresh(this.#attempt(challenge), grant));
    if (refreshed) await this.#saved.save(refreshed, 'refresh');
    return Boolean(refreshed);
  }

  async #logIn(challenge: Challenge): Promise<Grant> {
    const { spec, auth, context } = this.#options;
    if (challenge.signal?.aborted) throw cancelled();
    const scope = scopeToRequest(spec, challenge, this.#saved.grant);
    const clientFor = (issuer: string): OAuthClient | undefined => this.#saved.clientFor(issuer);
    if (spec.clientCredentials) return logInAsClient(this.#attempt(challenge), scope, clientFor);
    if (!auth.showLogin || !challenge.mayAsk) throw needsUser(challenge, auth);
    return logInWithBrowser(this.#attempt(challenge), {
      scope,
      clientFor,
      showPage: (url) => auth.showLogin?.(url, context.name()),
      whileAsking: (ask) => context.whileAsking(ask),
    });
  }

  #attempt({ resourceMetadataUrl, signal }: Challenge): Attempt {
    return new Attempt({ ...this.#options, resourceMetadataUrl, signal });
  }
}

function needsUser({ needsScope }: Challenge, { howToLogIn }: AuthOptions): McpChatError {
  const sentences = needsScope
    ? [
        'This needs a permission that the login lacks (HTTP 403).',
        howToLogIn && `${howToLogIn} Repeat the request there, so that it asks for the permission.`,
      ]
    : ['The server needs a login (HTTP 401).', howToLogIn];
  const message = sentences.filter(Boolean).join(' ');
  return new McpChatError('connect', message, { advice: needsScope ? [] : ['use-auth-header'] });
}

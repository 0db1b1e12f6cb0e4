import type { FetchLike } from '@modelcontextprotocol/client';
import { McpChatError, messageOf } from '../../base/errors.ts';
import { cancelled, Queue } from '../../base/waiting.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import type { ServerContext } from '../context.ts';
import { type ServerSecrets, withoutQuery } from '../http/secrets.ts';
import type { AuthOptions } from '../options.ts';
import { Attempt } from './attempt.ts';
import { logInWithBrowser } from './browser-login.ts';
import type { OAuthClient } from './provider.ts';
import { covers, hasChosenScopes, scopeToRequest } from './scopes.ts';
import { type Grant, TokenFile } from './token-file.ts';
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

interface LoginOptions {
  spec: HttpSpec;
  auth: AuthOptions;
  context: ServerContext;
  secrets: ServerSecrets;
  fetch: FetchLike;
}

/** Holds the OAuth token of one server, and gets another when that is refused. */
export class Login {
  readonly #options: LoginOptions;
  readonly #file: TokenFile;
  /** Requests that are refused together wait in line, so the later ones find the first one's token. */
  readonly #renewals = new Queue();
  #loaded?: Promise<void>;
  #grant?: Grant;
  #source: Renewal = 'refresh';
  /** The token that the file held when we last looked. */
  #onDisk?: string;
  /** The authorization server that the user's client was first used with. */
  #issuer?: string;
  #failure?: unknown;

  constructor(options: LoginOptions) {
    const { spec, auth, secrets } = options;
    this.#options = options;
    this.#file = new TokenFile(auth.home, spec.url, spec.clientCredentials ? spec.clientId : undefined);
    secrets.add(spec.clientSecret);
  }

  async token(): Promise<string | undefined> {
    this.#loaded ??= this.#load();
    await this.#loaded;
    return this.#grant?.accessToken;
  }

  renew(challenge: Challenge): Promise<Renewal> {
    const earlierFailure = this.#failure;
    return this.#renewals.run(async () => {
      // A user who has just said no is not asked again for each request in the queue.
      if (this.#failure !== earlierFailure) throw this.#failure;
      try {
        await this.#renew(challenge);
        return challenge.needsScope ? 'step-up' : this.#source;
      } catch (error) {
        if (challenge.mayAsk && !challenge.signal?.aborted) this.#failure = error;
        throw error;
      }
    });
  }

  async #renew(challenge: Challenge): Promise<void> {
    const { spec, auth, context } = this.#options;
    const { resourceMetadataUrl, signal } = challenge;
    const attempt = (): Attempt => new Attempt({ ...this.#options, resourceMetadataUrl, signal });
    const renewed = await this.#file.locked(async () => {
      await this.#load();
      if (this.#hasBetterToken(challenge)) return true;
      const grant =
        challenge.mayRefresh && this.#grant?.refreshToken && (await refresh(attempt(), this.#grant));
      if (grant) await this.#keep(grant, 'refresh');
      return Boolean(grant);
    }, signal);
    if (renewed) return;
    if (signal?.aborted) throw cancelled();

    const scope = scopeToRequest(spec, challenge, this.#grant);
    const clientFor = (issuer: string): OAuthClient | undefined => this.#givenClient(issuer);
    if (spec.clientCredentials) return this.#keep(await logInAsClient(attempt(), scope, clientFor), 'login');
    if (!auth.showLogin || !challenge.mayAsk) throw needsUser(challenge, auth);
    const grant = await logInWithBrowser(attempt(), {
      scope,
      clientFor,
      showPage: (url) => auth.showLogin?.(url, context.name()),
      whileAsking: (ask) => context.whileAsking(ask),
    });
    await this.#keep(grant, 'login');
  }

  #hasBetterToken({ refusedToken, needsScope, scope }: Challenge): boolean {
    if (!this.#grant || this.#grant.accessToken === refusedToken) return false;
    return !needsScope || covers(this.#grant.scope, scope);
  }

  /** Without one, each login registers anew, because only the browser would show that one was forgotten. */
  #givenClient(issuer: string): OAuthClient | undefined {
    const { clientId, clientSecret, url } = this.#options.spec;
    if (!clientId) return undefined;
    this.#issuer ??= issuer;
    if (this.#issuer === issuer) return { clientId, clientSecret };
    const message = `${withoutQuery(url)} now names another authorization server than the one that its client ID was used with.`;
    throw new McpChatError('connect', message, { advice: ['logout'] });
  }

  /** Takes up what an earlier run, or another process, has saved. */
  async #load(): Promise<void> {
    const { spec, auth, secrets } = this.#options;
    const stored = await this.#file.read();
    if (!stored || stored.accessToken === this.#onDisk) return;
    if (spec.clientId && stored.clientId !== spec.clientId) return;
    this.#issuer ??= stored.issuer;
    const canLogIn = spec.clientCredentials || auth.showLogin;
    if (canLogIn && !hasChosenScopes(spec, stored)) return;
    secrets.add(stored.accessToken, stored.refreshToken, stored.clientSecret);
    [this.#grant, this.#source, this.#onDisk] = [stored, 'refresh', stored.accessToken];
  }

  async #keep(grant: Grant, source: Renewal): Promise<void> {
    const { spec, context } = this.#options;
    [this.#grant, this.#source] = [grant, source];
    try {
      // A secret that the user gave stays wherever they keep it.
      await this.#file.write(spec.clientSecret ? { ...grant, clientSecret: undefined } : grant);
      this.#onDisk = grant.accessToken;
    } catch (error) {
      const message = `The login lasts for this run only, as it could not be saved: ${messageOf(error)}`;
      context.emit({ type: 'notice', message });
    }
  }
}

function needsUser({ needsScope }: Challenge, { howToLogIn }: AuthOptions): McpChatError {
  const sentences = needsScope
    ? ['This needs a permission that the login lacks (HTTP 403).', howToLogIn, 'Do the same thing there.']
    : ['The server needs a login (HTTP 401).', howToLogIn];
  const message = howToLogIn ? sentences.join(' ') : (sentences[0] ?? '');
  return new McpChatError('connect', message, { advice: needsScope ? [] : ['use-auth-header'] });
}

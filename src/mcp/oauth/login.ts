import { computeScopeUnion, type FetchLike, isStrictScopeSuperset } from '@modelcontextprotocol/client';
import { quote } from 'shlex';
import { McpChatError, messageOf } from '../../base/errors.ts';
import { Queue } from '../../base/waiting.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import { type ServerSecrets, withoutQuery } from '../http/secrets.ts';
import type { AuthOptions, ConnectionContext } from '../options.ts';
import { logIn, refresh } from './obtain-tokens.ts';
import type { OAuthClient } from './provider.ts';
import { type Grant, TokenFile } from './token-file.ts';

/** How a token was come by. */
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

interface Setting {
  spec: HttpSpec;
  auth: AuthOptions;
  context: ConnectionContext;
  secrets: ServerSecrets;
  fetch: FetchLike;
}

/** Holds the OAuth token of one server, and gets another when that is refused. */
export class Login {
  readonly #setting: Setting;
  readonly #file: TokenFile;
  /** Requests that are refused together take turns, and the later ones find the first one's token. */
  readonly #renewals = new Queue();
  #loaded?: Promise<void>;
  #grant?: Grant;
  #source: Renewal = 'refresh';
  /** The token that the file held when we last looked. */
  #onDisk?: string;
  #failure?: unknown;

  constructor(setting: Setting) {
    this.#setting = setting;
    this.#file = new TokenFile(setting.auth.home, setting.spec.url);
    setting.secrets.add(setting.spec.clientSecret);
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
      return this.#renew(challenge).catch((error: unknown) => {
        if (challenge.mayAsk && !challenge.signal?.aborted) this.#failure = error;
        throw error;
      });
    });
  }

  async #renew(challenge: Challenge): Promise<Renewal> {
    const { resourceMetadataUrl, signal, needsScope } = challenge;
    const attempt = { ...this.#setting, resourceMetadataUrl, signal };
    const renewed = await this.#file.locked(async () => {
      await this.#load();
      if (this.#hasBetterToken(challenge)) return true;
      const grant =
        challenge.mayRefresh && this.#grant?.refreshToken && (await refresh(attempt, this.#grant));
      if (grant) await this.#keep(grant, 'refresh');
      return Boolean(grant);
    }, signal);
    if (renewed) return needsScope ? 'step-up' : this.#source;

    const { auth, context } = this.#setting;
    const { showLogin } = auth;
    if (!showLogin || !challenge.mayAsk) throw this.#needsTerminal(challenge);
    signal?.throwIfAborted();
    const grant = await logIn(attempt, {
      scope: needsScope ? computeScopeUnion(this.#grant?.scope, challenge.scope) : challenge.scope,
      clientFor: (issuer) => this.#givenClient(issuer),
      ask: (url, wait) =>
        context.whileAsking(() => {
          showLogin(url, context.name());
          return wait();
        }),
    });
    await this.#keep(grant, 'login');
    return needsScope ? 'step-up' : 'login';
  }

  #hasBetterToken({ refusedToken, needsScope, scope }: Challenge): boolean {
    if (!this.#grant || this.#grant.accessToken === refusedToken) return false;
    return !needsScope || !isStrictScopeSuperset(scope, this.#grant.scope);
  }

  /** Without one, each login registers anew: a forgotten registration would only show in the browser. */
  #givenClient(issuer: string): OAuthClient | undefined {
    const { clientId, clientSecret, url } = this.#setting.spec;
    if (!clientId) return undefined;
    if (this.#grant && this.#grant.issuer !== issuer) {
      const message = `${withoutQuery(url)} now names another authorization server than the one that its client ID was used with. If you expected that, run \`mcp-chat logout\` with its URL.`;
      throw new McpChatError('connect', message);
    }
    return { clientId, clientSecret };
  }

  /** Takes up what an earlier run, or another process, has saved. */
  async #load(): Promise<void> {
    const { spec, secrets } = this.#setting;
    const stored = await this.#file.read();
    if (!stored || stored.accessToken === this.#onDisk) return;
    if (spec.clientId && stored.clientId !== spec.clientId) return;
    secrets.add(stored.accessToken, stored.refreshToken, stored.clientSecret);
    [this.#grant, this.#source, this.#onDisk] = [stored, 'refresh', stored.accessToken];
  }

  async #keep(grant: Grant, source: Renewal): Promise<void> {
    const { spec, context } = this.#setting;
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

  #needsTerminal({ needsScope }: Challenge): McpChatError {
    const { url, clientId } = this.#setting.spec;
    const command = `mcp-chat shell --url ${quote(withoutQuery(url))}${clientId ? ` --client-id ${quote(clientId)}` : ''}`;
    const query = new URL(url).search ? ", with the URL's query string put back" : '';
    const message = needsScope
      ? `This needs a permission that the login lacks (HTTP 403). At a terminal, run \`${command}\`${query}, and ask for the same there.`
      : `The server needs a login (HTTP 401). Run \`${command}\` at a terminal${query}; later runs reuse it. If it takes a key instead, use --header "Authorization: Bearer KEY".`;
    return new McpChatError('connect', message);
  }
}

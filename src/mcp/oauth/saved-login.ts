import { McpChatError, messageOf } from '../../base/errors.ts';
import { withoutQuery } from '../http/secrets.ts';
import type { LoginOptions } from './login.ts';
import type { OAuthClient } from './provider.ts';
import { hasChosenScopes } from './scopes.ts';
import { type Grant, TokenFile } from './token-file.ts';

/** The grant that is in use for one server, kept in step with the token file. */
export class SavedLogin {
  readonly file: TokenFile;
  grant?: Grant;
  /** Whether it is from a login in this run, so that another login would be no better. */
  isNew = false;
  readonly #options: LoginOptions;
  /** The token that the file held when we last looked. */
  #onDisk?: string;
  /** The authorization server that the user's client was first used with. */
  #issuer?: string;

  constructor(options: LoginOptions) {
    const { spec, auth } = options;
    this.#options = options;
    this.file = new TokenFile(auth.home, spec.url, spec.clientCredentials ? spec.clientId : undefined);
  }

  /** Takes up what an earlier run, or another process, has saved. */
  async load(): Promise<void> {
    const { spec, auth, secrets } = this.#options;
    const stored = await this.file.read();
    if (!stored || stored.accessToken === this.#onDisk) return;
    if (spec.clientId && stored.clientId !== spec.clientId) return;
    this.#issuer ??= stored.issuer;
    const canLogIn = spec.clientCredentials || auth.showLogin;
    if (canLogIn && !hasChosenScopes(spec, stored)) return;
    secrets.add(stored.accessToken, stored.refreshToken, stored.clientSecret);
    [this.grant, this.isNew, this.#onDisk] = [stored, false, stored.accessToken];
  }

  async save(grant: Grant, source: 'refresh' | 'login'): Promise<void> {
    const { spec, context } = this.#options;
    [this.grant, this.isNew] = [grant, source === 'login'];
    try {
      // A secret that the user gave stays wherever they keep it.
      await this.file.write(spec.clientSecret ? { ...grant, clientSecret: undefined } : grant);
      this.#onDisk = grant.accessToken;
    } catch (error) {
      const message = `The login lasts for this run only, as it could not be saved: ${messageOf(error)}`;
      context.emit({ type: 'notice', message });
    }
  }

  /** Returns the client that the user gave, if any. Its secret goes to one issuer alone. */
  clientFor(issuer: string): OAuthClient | undefined {
    const { clientId, clientSecret, url } = this.#options.spec;
    // We never reuse a client that we registered: if the issuer forgot it, only the browser would show that.
    if (!clientId) return undefined;
    this.#issuer ??= issuer;
    if (this.#issuer === issuer) return { clientId, clientSecret };
    const message = `${withoutQuery(url)} now names another authorization server than the one that its client ID was used with.`;
    throw new McpChatError('connect', message, { advice: ['logout'] });
  }
}

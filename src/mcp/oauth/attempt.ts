import {
  auth,
  discoverOAuthServerInfo,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthServerInfo,
  RegistrationRejectedError,
} from '@modelcontextprotocol/client';
import type { Advice } from '../../base/advice.ts';
import { McpChatError, messageOf, toCodedError } from '../../base/errors.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import { readText } from '../http/bodies.ts';
import { type ServerSecrets, withoutQuery } from '../http/secrets.ts';

const MAX_OAUTH_BYTES = 1024 * 1024;

export interface AttemptOptions {
  spec: HttpSpec;
  secrets: ServerSecrets;
  fetch: FetchLike;
  /** From the server's challenge. */
  resourceMetadataUrl?: URL;
  signal?: AbortSignal;
}

/** One attempt to get a token. It runs the SDK's OAuth steps, and puts their failures into words. */
export class Attempt {
  /** The SDK takes a `fetch` that fails for a refusal, and goes on to its next step. */
  #fetchFailure?: McpChatError;

  constructor(readonly options: AttemptOptions) {}

  discover(): Promise<OAuthServerInfo> {
    const { spec, resourceMetadataUrl } = this.options;
    return this.step(() => discoverOAuthServerInfo(spec.url, { resourceMetadataUrl, fetchFn: this.#fetch }));
  }

  /** The outcome is left in the provider. */
  async authorize(
    provider: OAuthClientProvider,
    values: { scope?: string; authorizationCode?: string; iss?: string } = {},
  ): Promise<void> {
    const { spec, resourceMetadataUrl } = this.options;
    const options = { ...values, serverUrl: spec.url, resourceMetadataUrl, fetchFn: this.#fetch };
    await this.step(() => auth(provider, options));
  }

  /** Runs a function of the SDK's, which throws errors of many kinds for what a server got wrong. */
  async step<T>(run: () => T | Promise<T>): Promise<T> {
    try {
      return await run();
    } catch (error) {
      const status = error instanceof RegistrationRejectedError ? ` (HTTP ${error.status})` : '';
      if (!status && !/dynamic client registration/.test(messageOf(error))) {
        throw this.failure(messageOf(error), { cause: error });
      }
      const advice: Advice[] = ['use-client-id', 'use-auth-header'];
      throw this.failure(`it does not let a client register itself${status}`, { advice });
    }
  }

  failure(reason: string, options?: { cause?: unknown; advice?: Advice[] }): McpChatError {
    const { spec, secrets } = this.options;
    if (this.#fetchFailure?.code === 'internal') return this.#fetchFailure;
    const said = this.#fetchFailure?.message ?? secrets.quote(reason);
    const message = `Could not log in to ${withoutQuery(spec.url)}: ${said}${/[.?!…]$/.test(said) ? '' : '.'}`;
    return new McpChatError('connect', message, this.#fetchFailure ? undefined : options);
  }

  throwIfFetchFailed(): void {
    if (this.#fetchFailure) throw this.failure(this.#fetchFailure.message);
  }

  /** A `fetch` that can be aborted, and reads no more than the limit. */
  readonly #fetch: FetchLike = async (url, init) => {
    const { fetch, signal } = this.options;
    const response = await fetch(url, { ...init, signal }).catch((error: unknown) => {
      this.#fetchFailure = toCodedError(error);
      throw error;
    });
    return new Response((await readText(response, MAX_OAUTH_BYTES)) || null, response);
  };
}

export function issuerOf({ authorizationServerMetadata, authorizationServerUrl }: OAuthServerInfo): string {
  return authorizationServerMetadata?.issuer ?? authorizationServerUrl;
}

import {
  auth,
  computeScopeUnion,
  discoverOAuthServerInfo,
  type FetchLike,
  OAuthError,
  RegistrationRejectedError,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import { McpChatError, messageOf } from '../../base/errors.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import { readText } from '../http/bodies.ts';
import { networkFailure } from '../http/failures.ts';
import { type ServerSecrets, withoutQuery } from '../http/secrets.ts';
import { Callback } from './callback.ts';
import { type OAuthClient, Provider } from './provider.ts';
import type { Grant } from './token-file.ts';

const MAX_OAUTH_BYTES = 1024 * 1024;

/** What one refresh or one login works with. */
export interface Attempt {
  spec: HttpSpec;
  secrets: ServerSecrets;
  fetch: FetchLike;
  /** From the server's challenge. */
  resourceMetadataUrl?: URL;
  signal?: AbortSignal;
}

/** Gives nothing if the authorization server wants a new login. */
export function refresh(attempt: Attempt, previous: Grant): Promise<Grant | undefined> {
  const { spec, secrets, resourceMetadataUrl } = attempt;
  const client = { ...previous, clientSecret: spec.clientSecret ?? previous.clientSecret };
  // The SDK sends nothing to an issuer other than the previous one. No page is shown, so none redirects.
  const provider = new Provider({
    redirectUrl: 'http://127.0.0.1/',
    secrets,
    previous,
    clientFor: () => client,
  });
  return explaining(attempt, async (fetchFn) => {
    await auth(provider, { serverUrl: spec.url, resourceMetadataUrl, fetchFn }).catch((error: unknown) => {
      if (!(error instanceof OAuthError)) throw error;
    });
    return provider.grant && { ...provider.grant, scope: previous.scope };
  });
}

export interface LoginSteps {
  scope?: string;
  clientFor(issuer: string): OAuthClient | undefined;
  /** Shows the page, and waits with the function given. */
  ask(url: URL, wait: () => Promise<URLSearchParams>): Promise<URLSearchParams>;
}

export function logIn(attempt: Attempt, { scope, clientFor, ask }: LoginSteps): Promise<Grant> {
  const { spec, secrets, resourceMetadataUrl, signal } = attempt;
  return explaining(attempt, async (fetchFn) => {
    // Found first, because how we register depends on it.
    const discovery = await discoverOAuthServerInfo(spec.url, { resourceMetadataUrl, fetchFn });
    const callback = await Callback.listen();
    try {
      const provider = new Provider({ redirectUrl: callback.url, state: callback.state, secrets, clientFor });
      provider.saveDiscoveryState(discovery);
      const options = { serverUrl: spec.url, resourceMetadataUrl, scope, fetchFn };
      await auth(provider, options);
      const { loginUrl } = provider;
      if (!loginUrl || !/^https?:$/.test(loginUrl.protocol)) {
        throw new Error('its login page is not an http(s) URL');
      }

      const answer = await ask(loginUrl, () => callback.answer(signal));
      const [authorizationCode, iss] = [answer.get('code') ?? undefined, answer.get('iss') ?? undefined];
      secrets.add(authorizationCode);
      // Before an error is believed, too: the answer may be another authorization server's.
      const metadata = discovery.authorizationServerMetadata;
      const issParameterSupported = metadata?.authorization_response_iss_parameter_supported === true;
      validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata?.issuer, issParameterSupported });
      if (!authorizationCode) {
        throw new Error(answer.get('error_description') ?? answer.get('error') ?? 'no code came back');
      }

      await auth(provider, { ...options, authorizationCode, iss });
      if (!provider.grant) throw new Error('no token came back');
      const asked = loginUrl.searchParams.get('scope') ?? undefined;
      return { ...provider.grant, scope: computeScopeUnion(asked, provider.grant.scope) };
    } finally {
      callback.close();
    }
  });
}

/** Runs an attempt with a `fetch` that is bounded and can be aborted, and words its failure for the user. */
async function explaining<T>(attempt: Attempt, run: (fetch: FetchLike) => Promise<T>): Promise<T> {
  // The SDK takes an unreachable server for a refusal, and would go on to the next step.
  let unreachable: McpChatError | undefined;
  const fetch: FetchLike = async (url, init) => {
    const response = await attempt.fetch(url, { ...init, signal: attempt.signal }).catch((error: unknown) => {
      unreachable = networkFailure(error, url);
      throw error;
    });
    return new Response((await readText(response, MAX_OAUTH_BYTES)) || null, response);
  };
  try {
    const outcome = await run(fetch);
    if (outcome === undefined && unreachable) throw unreachable;
    return outcome;
  } catch (error) {
    if (error instanceof McpChatError && error !== unreachable) throw error;
    const reason = unreachable?.message ?? reasonOf(error, attempt.secrets);
    throw new McpChatError('connect', `Could not log in to ${withoutQuery(attempt.spec.url)}: ${reason}`);
  }
}

function reasonOf(error: unknown, secrets: ServerSecrets): string {
  const said = secrets.quote(messageOf(error));
  if (!(error instanceof RegistrationRejectedError) && !/dynamic client registration/.test(said)) return said;
  const status = error instanceof RegistrationRejectedError ? ` (HTTP ${error.status})` : '';
  return `it does not let a client register itself${status}. Give a registered one with --client-id or, if the server takes a key, use --header "Authorization: Bearer KEY".`;
}

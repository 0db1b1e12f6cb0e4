import {
  computeScopeUnion,
  type OAuthServerInfo,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import type { ServerContext } from '../context.ts';
import { type Attempt, issuerOf } from './attempt.ts';
import { Callback } from './callback.ts';
import { type OAuthClient, Provider } from './provider.ts';
import type { Grant } from './token-file.ts';

export interface BrowserLogin {
  scope?: string;
  /** Returns the client that the user gave. Without one, the SDK registers a client. */
  clientFor(issuer: string): OAuthClient | undefined;
  showPage(url: URL): void;
  whileAsking: ServerContext['whileAsking'];
}

/** OAuth's authorization code grant: the user agrees in a browser, which brings a code back to us. */
export async function logInWithBrowser(attempt: Attempt, login: BrowserLogin): Promise<Grant> {
  const { spec, secrets, signal } = attempt.options;
  const { scope, whileAsking } = login;
  const discovery = await attempt.discover();
  if (!supportsPkce(discovery)) {
    throw attempt.failure(
      'its authorization server does not declare PKCE, which MCP requires. Its metadata must list "S256" in code_challenge_methods_supported',
    );
  }
  const client = login.clientFor(issuerOf(discovery));
  const callback = await whileAsking(() => Callback.listen(spec.callbackUrl, signal));
  try {
    const provider = new Provider({ redirectUrl: callback.url, state: callback.state, secrets, client });
    provider.saveDiscoveryState(discovery);
    await attempt.authorize(provider, { scope });
    const { loginUrl } = provider;
    if (!loginUrl || !/^https?:$/.test(loginUrl.protocol)) {
      throw attempt.failure('its login page is not an http(s) URL');
    }

    const answer = await whileAsking(() => {
      login.showPage(loginUrl);
      return callback.answer(signal);
    });
    const [authorizationCode, iss] = [answer.get('code') ?? undefined, answer.get('iss') ?? undefined];
    secrets.add(authorizationCode);
    // Checked before we believe an error too, since the answer may be from another authorization server.
    const metadata = discovery.authorizationServerMetadata;
    const issParameterSupported = metadata?.authorization_response_iss_parameter_supported === true;
    await attempt.step(() =>
      validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata?.issuer, issParameterSupported }),
    );
    if (!authorizationCode) {
      throw attempt.failure(answer.get('error_description') ?? answer.get('error') ?? 'no code came back');
    }

    await attempt.authorize(provider, { scope, authorizationCode, iss });
    if (!provider.grant) throw attempt.failure('no token came back');
    const requested = loginUrl.searchParams.get('scope') ?? undefined;
    return { ...provider.grant, scope: computeScopeUnion(requested, provider.grant.scope) };
  } finally {
    callback.close();
  }
}

function supportsPkce({ authorizationServerMetadata, resourceMetadata }: OAuthServerInfo): boolean {
  // MCP 2025-03-26 lets a server publish no metadata at all, and requires PKCE of it all the same.
  if (!authorizationServerMetadata && !resourceMetadata) return true;
  return authorizationServerMetadata?.code_challenge_methods_supported?.includes('S256') ?? false;
}

import { ClientCredentialsProvider, OAuthError } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { type Attempt, issuerOf } from './attempt.ts';
import { type OAuthClient, Provider } from './provider.ts';
import type { Grant } from './token-file.ts';

/** Spends the refresh token. Returns nothing if the authorization server wants a new login. */
export async function refresh(attempt: Attempt, previous: Grant): Promise<Grant | undefined> {
  const { spec, secrets } = attempt.options;
  const client = { ...previous, clientSecret: spec.clientSecret ?? previous.clientSecret };
  // The SDK refreshes only with the previous issuer. It needs a redirect URL, although no page is shown.
  const provider = new Provider({ redirectUrl: 'http://127.0.0.1/', secrets, previous, client });
  await attempt.authorize(provider).catch((error: unknown) => {
    if (!(error instanceof McpChatError && error.cause instanceof OAuthError)) throw error;
  });
  if (provider.grant) return { ...provider.grant, scope: previous.scope };
  attempt.throwIfFetchFailed();
  return undefined;
}

/** OAuth's client credentials grant: the client logs in as itself, with its secret. */
export async function logInAsClient(
  attempt: Attempt,
  scope: string | undefined,
  clientFor: (issuer: string) => OAuthClient | undefined,
): Promise<Grant> {
  const discovery = await attempt.discover();
  attempt.throwIfFetchFailed();
  const issuer = issuerOf(discovery);
  const { clientId, clientSecret } = clientFor(issuer) ?? {};
  if (!clientId || !clientSecret) throw attempt.failure('client credentials need a client ID and a secret');
  // Without `expectedIssuer`, the SDK would send the secret to whichever issuer the server names next.
  const provider = new ClientCredentialsProvider({
    clientId,
    clientSecret,
    expectedIssuer: issuer,
    logger: {},
  });
  await attempt.authorize(provider, { scope });
  const accessToken = provider.tokens()?.access_token;
  if (!accessToken) throw attempt.failure('no token came back');
  attempt.options.secrets.add(accessToken);
  return { issuer, clientId, accessToken, scope };
}

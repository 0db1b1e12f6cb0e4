import type {
  OAuthClientInformationContext,
  OAuthClientMetadata,
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from '@modelcontextprotocol/client';
import type { ServerSecrets } from '../http/secrets.ts';
import type { Grant } from './token-file.ts';

export type OAuthClient = Pick<Grant, 'clientId' | 'clientSecret' | 'clientAuthMethod'>;

export interface ProviderOptions {
  redirectUrl: string;
  state?: string;
  secrets: ServerSecrets;
  /** Without one, the SDK registers a client. */
  client?: OAuthClient;
  /** The grant to refresh. */
  previous?: Grant;
}

/** What the SDK's `auth()` reads and writes in one refresh or one login. It keeps all of it in memory. */
export class Provider implements OAuthClientProvider {
  readonly sdkLogger = {};
  /** `auth()` leaves either tokens here, or a page on which the user must log in first. */
  grant?: Grant;
  loginUrl?: URL;

  readonly #options: ProviderOptions;
  #previous?: Grant;
  #client?: OAuthClient;
  #discovery?: OAuthDiscoveryState;
  #verifier = '';

  constructor(options: ProviderOptions) {
    this.#options = options;
    this.#previous = options.previous;
    this.#client = options.client;
  }

  get redirectUrl(): string {
    return this.#options.redirectUrl;
  }

  get clientMetadata(): OAuthClientMetadata {
    return {
      client_name: 'mcp-chat',
      redirect_uris: [this.redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      ...(this.#allowsPublicClients && { token_endpoint_auth_method: 'none' }),
    };
  }

  get #allowsPublicClients(): boolean {
    const methods = this.#discovery?.authorizationServerMetadata?.token_endpoint_auth_methods_supported;
    return methods?.includes('none') ?? true;
  }

  state(): string {
    return this.#options.state ?? '';
  }

  clientInformation(context?: OAuthClientInformationContext): StoredOAuthClientInformation | undefined {
    if (!context || !this.#client) return undefined;
    const { clientId, clientSecret, clientAuthMethod } = this.#client;
    return {
      issuer: context.issuer,
      client_id: clientId,
      client_secret: clientSecret,
      ...(clientAuthMethod && { token_endpoint_auth_method: clientAuthMethod }),
    };
  }

  saveClientInformation(client: StoredOAuthClientInformation): void {
    this.#options.secrets.add(client.client_secret);
    this.#client = {
      clientId: client.client_id,
      clientSecret: client.client_secret,
      clientAuthMethod:
        'token_endpoint_auth_method' in client ? client.token_endpoint_auth_method : undefined,
    };
  }

  tokens(): StoredOAuthTokens | undefined {
    if (!this.#previous) return undefined;
    const { issuer, accessToken, refreshToken } = this.#previous;
    return { issuer, token_type: 'Bearer', access_token: accessToken, refresh_token: refreshToken };
  }

  saveTokens(tokens: StoredOAuthTokens): void {
    const { issuer, access_token: accessToken, refresh_token: refreshToken, scope } = tokens;
    this.#options.secrets.add(accessToken, refreshToken, tokens.id_token);
    if (this.#client && issuer) this.grant = { issuer, ...this.#client, accessToken, refreshToken, scope };
  }

  /** The SDK calls this when the refresh token is refused, and would try it again otherwise. */
  invalidateCredentials(): void {
    this.#previous = undefined;
  }

  redirectToAuthorization(url: URL): void {
    this.loginUrl = url;
  }

  saveCodeVerifier(verifier: string): void {
    this.#options.secrets.add(verifier);
    this.#verifier = verifier;
  }

  codeVerifier(): string {
    return this.#verifier;
  }

  saveDiscoveryState(discovery: OAuthDiscoveryState): void {
    this.#discovery = discovery;
  }

  discoveryState(): OAuthDiscoveryState | undefined {
    return this.#discovery;
  }
}

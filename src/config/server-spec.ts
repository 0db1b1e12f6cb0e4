/** How to reach one server. */
export type ServerSpec = StdioSpec | HttpSpec;

interface Named {
  /** Its key in a config file. Without one, a server goes by the name it gives itself. */
  name?: string;
}

export interface StdioSpec extends Named {
  command: string;
  args: string[];
  /** The whole environment of the process. */
  env: Record<string, string>;
  cwd?: string;
}

export interface HttpSpec extends Named {
  url: string;
  headers: Record<string, string>;
  /** Set when a config file says `"type": "sse"`, so that Streamable HTTP need not be tried first. */
  sse?: boolean;
  /** An OAuth client that is already registered, or the https URL of its metadata document. */
  clientId?: string;
  clientSecret?: string;
  /** Whether to log in as that client itself, with no user and no browser. */
  clientCredentials?: boolean;
  /** The registered client's redirect, on loopback. */
  callbackUrl?: string;
  scopes?: string[];
}

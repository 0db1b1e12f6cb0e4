import type { McpChatError } from '../base/errors.ts';

/** How to reach one server. */
export type ServerSpec = StdioSpec | HttpSpec;

interface Entry {
  /** Its key in a config file. Without one, a server goes by the name it gives itself. */
  name?: string;
  /** The only tools that its config file allows. A `*` stands for any text. */
  includeTools?: string[];
  /** The tools that its config file switches off, even if they are included. */
  excludeTools?: string[];
  /** The host's other settings about tools. Each says whether it leaves a tool on. */
  toolRules?: ((tool: string) => boolean)[];
  /** Why its entry in a config file can't be used. Connecting fails with this error. */
  fault?: McpChatError;
}

export interface StdioSpec extends Entry {
  command: string;
  args: string[];
  /** The whole environment of the process. */
  env: Record<string, string>;
  cwd?: string;
}

export interface HttpSpec extends Entry {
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

/** Whether the server's config file leaves this tool switched on. */
export function isToolEnabled(spec: ServerSpec, tool: string): boolean {
  const { includeTools, excludeTools = [], toolRules = [] } = spec;
  const matches = (pattern: string): boolean => matchesWildcards(pattern, tool);
  return (
    (includeTools?.some(matches) ?? true) &&
    !excludeTools.some(matches) &&
    toolRules.every((rule) => rule(tool))
  );
}

export function matchesWildcards(pattern: string, name: string): boolean {
  if (!pattern.includes('*')) return pattern === name;
  const literals = pattern.split(/\*+/).map((text) => text.replace(/\W/g, '\\$&'));
  return new RegExp(`^${literals.join('.*')}$`, 's').test(name);
}

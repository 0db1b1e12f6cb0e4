import { computeScopeUnion, isStrictScopeSuperset } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { excerpt } from '../../base/text.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import type { Challenge } from './login.ts';
import type { Grant } from './token-file.ts';

/** Whether every scope of `wanted` is in `held`. Each is a list with spaces between, as in OAuth. */
export function covers(held: string | undefined, wanted: string | undefined): boolean {
  return !isStrictScopeSuperset(wanted, held);
}

/** The scopes that the user chose are a limit. Otherwise we ask for what the server says it needs. */
export function scopeToRequest(
  { scopes }: HttpSpec,
  { needsScope, scope }: Challenge,
  grant: Grant | undefined,
): string | undefined {
  const chosen = scopes?.join(' ');
  if (!chosen) return needsScope ? computeScopeUnion(grant?.scope, scope) : scope;
  if (!needsScope || covers(chosen, scope)) return chosen;
  const message = `This needs the scope "${excerpt(scope ?? '', 300)}" (HTTP 403), and you chose only "${chosen}".`;
  throw new McpChatError('connect', message, { advice: ['wider-scope'] });
}

/** Whether a saved login is what the user asks for now. A client's own login is cheap, so it must be exact. */
export function hasChosenScopes({ scopes, clientCredentials }: HttpSpec, grant: Grant): boolean {
  const chosen = scopes?.join(' ');
  if (!chosen) return true;
  return covers(grant.scope, chosen) && (!clientCredentials || covers(chosen, grant.scope));
}

import type { Finding } from '../base/findings.ts';
import { cut } from '../base/text.ts';
import { assignAliases, MAX_ALIAS } from './aliases.ts';

const LEGAL_CHARACTERS = /^[a-zA-Z0-9_-]+$/;
/** The API takes 128 characters today. Aliases keep to its earlier 64, which gateways may still enforce. */
const MAX_NAME = 128;
/** A server's name is cut before the tool's is, since the tool's says more. */
const MAX_PREFIX = 24;

/** The name by which the model knows each tool, in the order given. */
export function aliasesFor(tools: { server: string; name: string }[]): string[] {
  const owners = new Map<string, number>();
  for (const { name } of tools) owners.set(name, (owners.get(name) ?? 0) + 1);
  const isUnique = (name: string): boolean => owners.get(name) === 1;
  const stays = (name: string): boolean =>
    isUnique(name) && name.length <= MAX_ALIAS && LEGAL_CHARACTERS.test(name);

  const requests = tools.map(({ server, name }) =>
    isUnique(name)
      ? { name, text: name, identity: JSON.stringify(name) }
      : { name, text: `${cut(server, MAX_PREFIX)}_${name}`, identity: JSON.stringify([server, name]) },
  );
  const aliases = assignAliases(
    requests.filter(({ name }) => !stays(name)),
    [...owners.keys()].filter(stays),
  );
  return requests.map((request) => aliases.get(request) ?? request.name);
}

export function nameFinding(name: string): Finding | undefined {
  if (LEGAL_CHARACTERS.test(name) && name.length <= MAX_NAME) return undefined;
  const limit = LEGAL_CHARACTERS.test(name)
    ? `at most ${MAX_NAME} characters`
    : 'only a-z, A-Z, 0-9, _ and -';
  const message = `The Messages API takes ${limit} in a tool's name. The model gets an alias.`;
  return { rule: 'tool-name', tool: name, path: '/name', message };
}

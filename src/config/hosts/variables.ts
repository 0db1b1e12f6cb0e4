import { basename, sep } from 'node:path';
import { type Environment, lookUp } from '../environment.ts';
import { userHome } from '../home.ts';
import type { Inputs } from './inputs.ts';
import type { ConfigNode } from './jsonc.ts';

/** What the variables of one config file stand for. */
export interface Scope {
  environment: Environment;
  workspaceFolder: string;
  inputs: Inputs;
  /** Gemini CLI also expands `$NAME`. For other hosts that is plain text, or meant for `sh -c`. */
  bareNames: boolean;
}

/** `${…}` with at most one more level inside it, else a `${` that is left open, else `$NAME`. */
const REFERENCE = /\$\{(?<braced>(?:[^{}]|\{[^{}]*\})*)\}|\$\{(?=[A-Za-z_])|\$(?<bare>[A-Za-z_]\w*)/g;
const VARIABLE = /^(?<name>[A-Za-z_]\w*)(?::-(?<fallback>.*))?$/s;
const ENV_VARIABLE = /^env:(?<name>[^:]+)(?::-?(?<fallback>.*))?$/s;

/** A node's text with its variables filled in. What they stand for is not expanded again. */
export function expand(node: ConfigNode, scope: Scope): Promise<string> {
  return expandText(node.text(), node, scope);
}

async function expandText(text: string, node: ConfigNode, scope: Scope): Promise<string> {
  let expanded = '';
  let position = 0;
  for (const { 0: reference, index, groups: { braced, bare } = {} } of text.matchAll(REFERENCE)) {
    let value: string | undefined;
    if (braced !== undefined) value = await valueOfBraced(braced, node, scope);
    else if (bare !== undefined) value = valueOfBare(bare, text.charAt(index - 1), node, scope);
    else throw node.error('a variable here has no closing }, or is nested more than two deep');
    expanded += text.slice(position, index) + (value ?? reference);
    position = index + reference.length;
  }
  return expanded + text.slice(position);
}

/** Gives `undefined` for what is no host's variable, such as a shell's `${1}`. */
async function valueOfBraced(inside: string, node: ConfigNode, scope: Scope): Promise<string | undefined> {
  if (inside === 'workspaceFolder' || inside === 'workspaceRoot') return scope.workspaceFolder;
  if (inside === 'workspaceFolderBasename') return basename(scope.workspaceFolder);
  if (inside === 'userHome') return userHome(scope.environment);
  if (inside === 'pathSeparator' || inside === '/') return sep;
  if (inside.startsWith('input:')) return scope.inputs.answer(inside.slice('input:'.length), node);

  const { name, fallback } = (ENV_VARIABLE.exec(inside) ?? VARIABLE.exec(inside))?.groups ?? {};
  if (name !== undefined) {
    const value = lookUp(scope.environment, name);
    if (fallback !== undefined) return value || expandText(fallback, node, scope);
    if (value === undefined) throw notSet(name, node);
    return value;
  }

  const kind = /^(\w+):[A-Za-z]/.exec(inside)?.[1];
  if (kind) {
    throw node.error(`only the file's own host knows \${${kind}:…}. Write the value, or \${env:NAME}`);
  }
  return undefined;
}

function valueOfBare(name: string, before: string, node: ConfigNode, scope: Scope): string | undefined {
  if (!scope.bareNames) return undefined;
  const value = lookUp(scope.environment, name);
  // `Bearer $TOKEN` is surely a variable, while `pa$word` may be a password that must not be quoted.
  const surelyMeant = /^[\s=]?$/.test(before) && /^[A-Z_][A-Z\d_]*$/.test(name);
  if (value === undefined && surelyMeant) throw notSet(name, node);
  return value;
}

function notSet(name: string, node: ConfigNode): Error {
  return node.error(`the variable ${name} is not set. Set it in your shell or in .env`);
}

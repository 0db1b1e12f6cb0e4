import { resolve } from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { readDotenv } from '../dotenv-file.ts';
import { isAnthropicVariable, lookUp, serverEnvironment } from '../environment.ts';
import { expandTilde } from '../home.ts';
import type { StdioSpec } from '../server-spec.ts';
import type { ConfigNode } from './config-node.ts';
import { type EntryContext, expand } from './variables.ts';

export async function readLocal(
  commandNode: ConfigNode,
  entry: ConfigNode,
  context: EntryContext,
): Promise<StdioSpec> {
  // Older versions of Zed keep `path`, `args` and `env` inside the command.
  const path = commandNode.at('path');
  if (path) return readLocal(path, commandNode, context);

  // OpenCode has the command and its arguments in one list.
  const [first, ...rest] = commandNode.type === 'array' ? commandNode.items() : [commandNode];
  const command = first && expandTilde((await expand(first, context)).trim(), context.environment);
  if (!command) throw commandNode.error('"command" is empty');
  const args: string[] = [];
  for (const node of [...rest, ...(entry.get('args')?.items() ?? [])]) {
    const arg = await expand(node, context);
    args.push(context.host.expandsTildeInArgs ? expandTilde(arg, context.environment) : arg);
  }
  const cwdNode = entry.get('cwd');
  const cwd = (cwdNode && (await readPath(cwdNode, context))) ?? context.defaultCwd;
  return { command, args, env: await readEnv(entry, context), ...(cwd && { cwd }) };
}

async function readEnv(entry: ConfigNode, context: EntryContext): Promise<Record<string, string>> {
  const envFile = entry.get('envFile');
  const own = new Map<string, string | undefined>(envFile ? await readEnvFile(envFile, context) : []);
  // Codex lists the variables that it passes on.
  const passedOn = entry.get('env_vars');
  for (const item of passedOn?.type === 'array' ? passedOn.items() : []) {
    const name = (item.at('name') ?? item).text();
    own.set(name, lookUp(context.environment, name));
  }
  const removed: string[] = [];
  const openCodeEnv = entry.get('environment');
  const variables = entry.get('env') ?? (openCodeEnv?.type === 'object' ? openCodeEnv : undefined);
  for (const [name, node] of variables?.entries() ?? []) {
    if (!/^[^=\0]+$/.test(name))
      throw node.error('write a variable as "NAME": "value", with no = in its name');
    // In VS Code, null takes a variable away.
    if (node.type === 'null') removed.push(name);
    else own.set(name, await expand(node, context));
  }
  const env = serverEnvironment(context.inherited, { extra: Object.fromEntries(own) });
  for (const name of removed) delete env[name];
  return env;
}

async function readEnvFile(node: ConfigNode, context: EntryContext): Promise<[string, string][]> {
  const path = await readPath(node, context);
  if (path === undefined) return [];
  const values = await readDotenv(path).catch((error: unknown) => {
    throw node.error(messageOf(error).replace(/\.$/, ''));
  });
  // This is often the .env that holds our own key, which a server gets only by naming it in `env`.
  return Object.entries(values).filter(
    ([name, value]) => !(isAnthropicVariable(name) && lookUp(context.environment, name) === value),
  );
}

async function readPath(node: ConfigNode, context: EntryContext): Promise<string | undefined> {
  const path = await expand(node, context);
  return path ? resolve(context.workspaceFolder, expandTilde(path, context.environment)) : undefined;
}

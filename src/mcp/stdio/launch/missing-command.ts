import { dirname, join, relative, resolve } from 'node:path';
import { quote } from 'shlex';
import { excerpt, nearest } from '../../../base/text.ts';
import type { StdioSpec } from '../../../config/server-spec.ts';
import { SUBCOMMANDS } from '../../../config/subcommands.ts';
import { findProgram, isBareName, statOf } from './programs.ts';

/**
 * The likely reason why a command is neither a file nor on PATH. A URL, a variable's value and the
 * arguments within a command are not quoted, since they may hold a token.
 */
export function explainMissing(spec: StdioSpec): string {
  const { command } = spec;
  const cwd = resolve(spec.cwd ?? '.');
  const inConfigFile = spec.name !== undefined;
  if (command.trim() === '') return "The server's command is empty.";

  if (/^(https?:\/\/|(localhost|127\.0\.0\.1):\d)/i.test(command)) {
    return `That is a URL, not a command. ${inConfigFile ? 'Move it to "url".' : 'Use: mcp-chat --url URL'}`;
  }

  const variable = /^(\w+)=/.exec(command)?.[1];
  if (variable) {
    const remedy = inConfigFile ? 'Move it to "env".' : `Use --env ${variable}=VALUE before the command.`;
    return `${variable}=… is not a command: no shell is there to set it. ${remedy}`;
  }

  const [firstWord = '', ...otherWords] = command.trim().split(/\s+/);
  if (otherWords.length > 0 && (findProgram(firstWord, spec) || statOf(resolve(cwd, firstWord))?.isFile())) {
    const remedy = inConfigFile ? 'Move its arguments to "args".' : 'Leave out the quotes around it.';
    return `Can't launch "${firstWord} …": the whole command is given as one word. ${remedy}`;
  }

  const failure = `Can't launch ${excerpt(command, 200)}:`;
  const path = resolve(cwd, command);
  if (statOf(path)?.isDirectory()) return `${failure} it is a folder. Name the server's program or script.`;
  if (!isBareName(command)) return `${failure} there is no file ${excerpt(path, 400)}`;
  return `${failure} it is not a file in ${cwd}, and not on PATH. ${suggestion(spec, cwd)}`;
}

/** A path as it can be pasted into a shell. */
export function quoted(path: string): string {
  return process.platform === 'win32' ? `"${path}"` : quote(path);
}

function suggestion(spec: StdioSpec, cwd: string): string {
  const installed = findInNodeModules(spec, cwd);
  if (installed) {
    return `It is installed in the project, so use its path: ${quoted(relative(cwd, installed))}`;
  }
  const wasTyped = spec.name === undefined;
  if (wasTyped && ['help', 'version'].includes(spec.command)) {
    return `Did you mean "mcp-chat --${spec.command}"?`;
  }
  const subcommand = wasTyped ? nearest(spec.command, SUBCOMMANDS) : undefined;
  if (subcommand) return `Did you mean the subcommand "mcp-chat ${subcommand}"?`;
  return 'Install it, or give its whole path.';
}

function findInNodeModules(spec: StdioSpec, folder: string): string | undefined {
  const program = findProgram(join(folder, 'node_modules', '.bin', spec.command), spec);
  const parent = dirname(folder);
  return program ?? (parent === folder ? undefined : findInNodeModules(spec, parent));
}

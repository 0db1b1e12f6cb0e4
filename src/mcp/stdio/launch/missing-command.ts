import { dirname, join, relative, resolve } from 'node:path';
import { quote } from 'shlex';
import type { Advised } from '../../../base/advice.ts';
import { excerpt } from '../../../base/text.ts';
import type { StdioSpec } from '../../../config/server-spec.ts';
import { findProgram, isBareName, statOf } from './programs.ts';

/**
 * The likely reason why a command is neither a file nor on PATH. A URL, a variable's value and the
 * arguments within a command are not quoted, since they may hold a token.
 */
export function explainMissing(spec: StdioSpec): Advised {
  const { command } = spec;
  const cwd = resolve(spec.cwd ?? '.');
  const inConfigFile = spec.name !== undefined;
  if (command.trim() === '') return { message: "The server's command is empty." };

  if (/^(https?:\/\/|(localhost|127\.0\.0\.1):\d)/i.test(command)) {
    const message = 'That is a URL, not a command.';
    return inConfigFile ? { message: `${message} Move it to "url".` } : { message, advice: ['use-url'] };
  }

  const name = /^(\w+)=/.exec(command)?.[1];
  if (name) {
    const message = `${name}=… is not a command, and there is no shell to set the variable.`;
    return inConfigFile
      ? { message: `${message} Move it to "env".` }
      : { message, advice: [{ remedy: 'use-env', name }] };
  }

  const [firstWord = '', ...otherWords] = command.trim().split(/\s+/);
  if (otherWords.length > 0 && (findProgram(firstWord, spec) || statOf(resolve(cwd, firstWord))?.isFile())) {
    const remedy = inConfigFile
      ? 'Move its arguments to "args".'
      : 'Leave out the quotes around it, so that each argument is a word of its own.';
    return { message: `Can't launch "${firstWord} …": the whole command is given as one word. ${remedy}` };
  }

  const failure = `Can't launch ${excerpt(command, 200)}:`;
  const path = resolve(cwd, command);
  if (statOf(path)?.isDirectory())
    return { message: `${failure} it is a folder. Name the server's program or script.` };
  if (!isBareName(command)) return { message: `${failure} there is no file ${excerpt(path, 400)}` };

  const notFound = `${failure} it is not a file in ${cwd}, and not on PATH.`;
  const installed = findInNodeModules(spec, cwd);
  if (installed) {
    return {
      message: `${notFound} It is installed in the project, so use its path: ${quoted(relative(cwd, installed))}`,
    };
  }
  return {
    message: `${notFound} Install it, or give its whole path.`,
    advice: inConfigFile ? [] : [{ remedy: 'subcommand', typed: command }],
  };
}

/** A path as it can be pasted into a shell. */
export function quoted(path: string): string {
  return process.platform === 'win32' ? `"${path}"` : quote(path);
}

function findInNodeModules(spec: StdioSpec, folder: string): string | undefined {
  const program = findProgram(join(folder, 'node_modules', '.bin', spec.command), spec);
  const parent = dirname(folder);
  return program ?? (parent === folder ? undefined : findInNodeModules(spec, parent));
}

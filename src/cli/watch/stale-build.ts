import { existsSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { StdioSpec } from '../../config/server-spec.ts';
import { COMPILED } from './files.ts';

const BUILD_FOLDER = /(^|[\\/])(dist|build|out|target)[\\/]/;

/** The word of a server's command that names a build of the changed files, if it is older than they are. */
export function staleBuild({ command, args, cwd = '' }: StdioSpec, changed: string[]): string | undefined {
  return [command, ...args].find((word) => {
    const launched = resolve(cwd, word);
    if (changed.includes(launched)) return false;
    const sources = changed.filter((file) => isBuiltFrom(word, relative(cwd, file), word === command));
    return sources.some((source) => modifiedAt(launched) < modifiedAt(source));
  });
}

/** Returns NaN, which is neither earlier nor later than any time, for a word that is not a file's name. */
function modifiedAt(path: string): number {
  const stats = existsSync(path) ? statSync(path) : undefined;
  return stats?.isFile() ? stats.mtimeMs : Number.NaN;
}

function isBuiltFrom(launched: string, source: string, isCommand: boolean): boolean {
  if (BUILD_FOLDER.test(launched)) return !BUILD_FOLDER.test(source);
  if (/\.[cm]?tsx?$/.test(source)) return /\.[cm]?js$/.test(launched);
  return COMPILED.test(source) && (isCommand || /\.(jar|dll)$/.test(launched));
}

import { once } from 'node:events';
import { existsSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { McpChatError, messageOf } from '../base/errors.ts';
import type { Queue } from '../base/waiting.ts';
import type { StdioSpec } from '../config/server-spec.ts';
import { reload } from './explorer/reload.ts';
import type { Run } from './run.ts';

/** A save is often several writes, and a formatter's soon after. */
const SETTLE_MS = 200;
const COMPILED = /\.([cm]?tsx?|go|rs|java|kt|scala|cs|fs|swift|c|cc|cpp|h|hpp|zig|dart|hs)$/i;
const SCRIPT = /\.([cm]?jsx?|py|rb|php|lua|pl|sh|exs?|clj|r)$/i;
const SKIPPED_FOLDERS = ['node_modules', '.git', '.venv', 'venv', '__pycache__', 'site-packages'];
const BUILD_FOLDER = /(^|[\\/])(dist|build|out|target)[\\/]/;

export interface Watcher {
  /** Restarts now for a change that is still settling, so that the next line gets the new code. */
  flush(): void;
  close(): Promise<void>;
}

export async function watchAndReload(paths: string[], run: Run, turns: Queue): Promise<Watcher> {
  const { terminal } = run;
  const changed = new Set<string>();
  let timer: NodeJS.Timeout | undefined;

  async function restart(): Promise<void> {
    const files = [...changed];
    changed.clear();
    if (files.length === 0) return;
    terminal.print(`Changed: ${files.map((file) => relative('', file)).join(', ')}`);
    for (const { spec } of run.servers) {
      const build = 'command' in spec && staleBuild(spec, files);
      if (build)
        terminal.warn(
          `${build} looks like a build, and is older than this change. Rebuild it, and watch it too.`,
        );
    }
    const { text } = await reload(run, run.signal);
    terminal.print(text ?? 'Waiting for the next save.');
  }

  function flush(): void {
    clearTimeout(timer);
    if (changed.size > 0) void turns.run(restart);
  }

  const watchers = paths.map((path) =>
    watchPath(resolve(path))
      .on('error', (error) => terminal.warn(`Could not watch ${path}: ${messageOf(error)}`))
      .on('all', (event, file) => {
        if (event === 'addDir' || event === 'unlinkDir') return;
        changed.add(file);
        clearTimeout(timer);
        timer = setTimeout(flush, SETTLE_MS);
      }),
  );
  await Promise.allSettled(watchers.map((watcher) => once(watcher, 'ready')));
  return {
    flush,
    async close(): Promise<void> {
      clearTimeout(timer);
      await Promise.all(watchers.map((watcher) => watcher.close()));
    },
  };
}

function watchPath(path: string): FSWatcher {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new McpChatError('usage', `--watch: there is no file or folder ${relative('', path)}.`);
  if (stats.isDirectory()) {
    return watch(path, {
      ignoreInitial: true,
      ignored: (inner, found) => inner !== path && isSkipped(inner, found),
    });
  }
  // By way of its folder, since an editor may save by putting a new file in its place.
  const folder = dirname(path);
  return watch(folder, {
    ignoreInitial: true,
    depth: 0,
    ignored: (inner) => ![folder, path].includes(resolve(inner)),
  });
}

/** Only source files count, so that a server which writes its data beside its code does not restart itself. */
function isSkipped(path: string, stats: Stats | undefined): boolean {
  const name = basename(path);
  if (SKIPPED_FOLDERS.includes(name) || name.startsWith('.#')) return true;
  if (stats?.isDirectory()) return existsSync(join(path, 'pyvenv.cfg'));
  return stats?.isFile() === true && !COMPILED.test(name) && !SCRIPT.test(name);
}

function staleBuild({ command, args, cwd = '' }: StdioSpec, changed: string[]): string | undefined {
  const modified = (file: string): number => (existsSync(file) ? statSync(file).mtimeMs : Number.NaN);
  return [command, ...args].find((word) => {
    const file = resolve(cwd, word);
    if (changed.includes(file) || !existsSync(file) || !statSync(file).isFile()) return false;
    return changed.some(
      (source) =>
        isBuiltFrom(word, relative(cwd, source), word === command) && modified(file) < modified(source),
    );
  });
}

function isBuiltFrom(launched: string, source: string, isCommand: boolean): boolean {
  if (BUILD_FOLDER.test(launched)) return !BUILD_FOLDER.test(source);
  if (/\.[cm]?tsx?$/.test(source)) return /\.[cm]?js$/.test(launched);
  return COMPILED.test(source) && (isCommand || /\.(jar|dll)$/.test(launched));
}

import { once } from 'node:events';
import { relative, resolve } from 'node:path';
import { messageOf } from '../../base/errors.ts';
import type { Queue } from '../../base/waiting.ts';
import type { CommandContext } from '../context/context.ts';
import { reload } from '../explorer/reload.ts';
import { watchFiles } from './files.ts';
import { staleBuild } from './stale-build.ts';

/** A save is often several writes, and a formatter's soon after. */
const SETTLE_MS = 200;
const MAX_FILES_NAMED = 5;

export interface Watcher {
  /** Restarts now for a change that is still settling, so that the next line gets the new code. */
  flush(): void;
  close(): Promise<void>;
}

/** `--watch`: one restart for each save, in turn with the lines that are typed. */
export async function watchAndReload(
  paths: string[],
  context: CommandContext,
  queue: Queue,
): Promise<Watcher> {
  const changed = new Set<string>();
  let restarting: AbortController | undefined;
  let timer: NodeJS.Timeout | undefined;

  function noteChange(file: string): void {
    changed.add(file);
    clearTimeout(timer);
    timer = setTimeout(flush, SETTLE_MS);
  }

  function flush(): void {
    clearTimeout(timer);
    // Code that hangs at start must not hold up the save that fixes it.
    if (changed.size > 0) restarting?.abort();
    void queue.run(async () => {
      const files = [...changed];
      changed.clear();
      if (files.length === 0) return;
      restarting = new AbortController();
      await restart(files, context, restarting.signal);
    });
  }

  const watchers = paths.map((path) =>
    watchFiles(path, noteChange).on('error', (error) => {
      context.terminal.warn(`Could not watch ${path}: ${messageOf(error)}`);
    }),
  );
  await Promise.allSettled(watchers.map((watcher) => once(watcher, 'ready')));
  return {
    flush,
    async close(): Promise<void> {
      changed.clear();
      restarting?.abort();
      clearTimeout(timer);
      await Promise.all(watchers.map((watcher) => watcher.close()));
    },
  };
}

async function restart(files: string[], context: CommandContext, signal: AbortSignal): Promise<void> {
  const { terminal } = context;
  const names = files.slice(0, MAX_FILES_NAMED).map((file) => relative('', file));
  const more = files.length > names.length ? ` and ${files.length - names.length} more` : '';
  terminal.print(`Changed: ${names.join(', ')}${more}`);
  for (const { spec } of context.servers) {
    const build = 'command' in spec && staleBuild(spec, files);
    if (build) {
      terminal.warn(
        `${build} looks like a build, and is older than this change. Rebuild it, and watch it too.`,
      );
    }
  }
  for (const read of [context.invocation.options.config, context.prepared.settings.dotenv?.path]) {
    if (read && files.includes(resolve(read))) {
      terminal.warn(
        `${read} is read only at start. To use the change, quit and start again with --continue.`,
      );
    }
  }
  context.serverOutput.startAfresh();
  const { text } = await reload(context, signal);
  if (!signal.aborted) terminal.print(text ?? 'Waiting for the next save.');
}

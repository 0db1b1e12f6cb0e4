import { anySignal, Queue, untilAborted } from '../base/waiting.ts';
import { InputHistory } from '../store/input-history.ts';
import type { Completions } from '../terminal/completions.ts';
import { bold, cyan, yellow } from '../terminal/text.ts';
import type { Run } from './context/context.ts';
import type { CallLog } from './explorer/call-log.ts';
import type { Explorer } from './explorer/command.ts';
import type { Watcher } from './watch/watch.ts';

const QUIT = /^\/?(quit|exit|q)$/i;

export interface Repl {
  name: 'chat' | 'shell';
  prompt: string;
  calls: CallLog;
  handle(line: string, explorer: Explorer): Promise<void>;
  complete(beforeCursor: string, explorer: Explorer): Promise<Completions>;
}

/** Read a line, handle it, and go on whatever came of it. The chat and the explorer both run on this. */
export async function repl(run: Run, { name, prompt, calls, handle, complete }: Repl): Promise<void> {
  const { terminal, serverOutput } = run;
  const history = await openHistory(run, name);
  // A line and a restart take turns, so a server never restarts in the middle of a query.
  const turns = new Queue();
  const watcher = await startWatching(run, turns);
  const input = await terminal.openLines();

  while (!run.signal.aborted) {
    const typed = await input.readLine({
      prompt: bold(cyan(prompt)),
      history: history.lines,
      complete: (beforeCursor, signal) => complete(beforeCursor, { run, signal }),
      signal: run.signal,
    });
    const line = typed?.trim();
    if (line === undefined || QUIT.test(line)) break;
    if (line === '') continue;
    history.add(line);

    const interrupt = new AbortController();
    const signal = anySignal(run.signal, interrupt.signal);
    terminal.onInterrupt = () => interrupt.abort();
    watcher?.flush();
    try {
      await inTurn(turns, signal, () => {
        serverOutput.startAfresh();
        return handle(line, { run, calls, signal });
      });
    } catch (error) {
      if (signal.aborted) terminal.print(yellow('[Cancelled]'));
      else serverOutput.showError(error);
    }
  }
  await watcher?.close();
}

/** Ctrl-C ends the wait for a restart at once. Work that has begun is left to wind itself up. */
async function inTurn(turns: Queue, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
  const myTurn = turns.run(async () => {});
  const done = turns.run(async () => (signal.aborted ? undefined : work()));
  await untilAborted(myTurn, signal);
  await done;
}

async function openHistory(
  { invocation, terminal, home, onWriteError }: Run,
  name: string,
): Promise<InputHistory> {
  const isKept = invocation.options.save && terminal.isInteractive;
  return isKept ? InputHistory.open(home, name, onWriteError) : new InputHistory();
}

async function startWatching(run: Run, turns: Queue): Promise<Watcher | undefined> {
  const paths = run.invocation.options.watch;
  if (!paths) return undefined;
  const { watchAndReload } = await import('./watch/watch.ts');
  return watchAndReload(paths, run, turns);
}

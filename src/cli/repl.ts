import { anySignal, Queue } from '../base/waiting.ts';
import { InputHistory } from '../store/input-history.ts';
import type { Completions } from '../terminal/editor.ts';
import { bold, cyan } from '../terminal/text.ts';
import type { CallLog } from './explorer/call-log.ts';
import type { Explorer } from './explorer/command.ts';
import type { Run } from './run.ts';

const COMPLETION_MS = 2000;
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
  const { terminal, serverOutput, signal } = run;
  const { save, watch } = run.invocation.options;
  const history =
    save && terminal.isInteractive
      ? await InputHistory.open(run.home, name, run.onWriteError)
      : new InputHistory();
  // A line and a restart take turns, so a server never restarts in the middle of a query.
  const turns = new Queue();
  const watcher = watch && (await (await import('./watch.ts')).watchAndReload(watch, run, turns));
  const input = await terminal.openLines();
  const completeOrNothing = (text: string): Promise<Completions> =>
    complete(text, { run, signal: AbortSignal.timeout(COMPLETION_MS) }).catch(() => ({
      word: '',
      choices: [],
    }));

  while (!signal.aborted) {
    const typed = await input.readLine({
      prompt: bold(cyan(prompt)),
      history: history.lines,
      complete: completeOrNothing,
      signal,
    });
    const line = typed?.trim();
    if (line === undefined || QUIT.test(line)) break;
    if (line === '') continue;
    history.add(line);

    const interrupt = new AbortController();
    terminal.onInterrupt = () => interrupt.abort();
    watcher?.flush();
    await turns.run(async () => {
      serverOutput.startAfresh();
      await handle(line, { run, calls, signal: anySignal(signal, interrupt.signal) }).catch(
        (error: unknown) => serverOutput.showError(error),
      );
    });
  }
  await watcher?.close();
}

import { setTimeout as sleep } from 'node:timers/promises';
import { type Output, takesEscapes } from './screen.ts';

export const CTRL_C = '\x03';
const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';
/** Keys that end or pause a prompt stand alone, so that what follows them can wait for the next one. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Ctrl-C and Ctrl-D
const KEYS = /\r\n|[\r\n\t\x03\x04]|[^\r\n\t\x03\x04]+/g;
const SETTLE_MS = 30;
const TYPING_PAUSE_MS = 500;

export type Input = { keys: string } | { paste: string };

/** The terminal in raw mode. What is typed waits here, unseen, until a prompt takes it. */
export class Keyboard {
  queue: Input[] = [];
  /** Set while a prompt is reading. */
  onInput?: () => void;
  readonly #output: Output;
  readonly #onInterrupt: () => void;
  #isOpen = false;
  #paste?: string;
  #unread = '';
  #lastInputAt = 0;

  constructor(output: Output, onInterrupt: () => void) {
    this.#output = output;
    this.#onInterrupt = onInterrupt;
    // A terminal that has hung up fails every read and every change of mode.
    process.stdin.on('error', () => {});
    process.stdin.setEncoding('utf8').on('data', (chunk: string) => this.#read(chunk));
    process.once('exit', () => this.close());
  }

  open(): void {
    if (!this.#isOpen) this.#setMode(true);
  }

  close(): void {
    if (this.#isOpen) this.#setMode(false);
  }

  /** Ctrl-Z, which raw mode leaves to us. */
  suspend(onResume: () => void): void {
    if (process.platform === 'win32') return;
    this.close();
    process.kill(0, 'SIGTSTP');
    // We get here once the shell has continued us, or at once where there is no job control.
    setTimeout(() => {
      this.open();
      onResume();
    }, SETTLE_MS);
  }

  /** Puts aside all that was typed ahead, so that it can't answer a question that it has not seen. */
  async withFreshInput<T>(ask: () => Promise<T>): Promise<T> {
    this.open();
    await sleep(SETTLE_MS);
    while (this.queue.length > 0 && Date.now() - this.#lastInputAt < TYPING_PAUSE_MS) await sleep(SETTLE_MS);
    const typedAhead = this.queue.splice(0);
    try {
      return await ask();
    } finally {
      this.queue = [...typedAhead, ...this.queue];
    }
  }

  /** Gives what is waiting to the prompt or, when there is none, looks for Ctrl-C in it. */
  dispatch(): void {
    if (this.onInput) {
      this.onInput();
      return;
    }
    const interrupt = this.queue.findIndex((input) => 'keys' in input && input.keys === CTRL_C);
    if (interrupt === -1) return;
    this.queue.splice(0, interrupt + 1);
    this.#onInterrupt();
  }

  #setMode(open: boolean): void {
    this.#isOpen = open;
    process.stdin.setRawMode(open);
    if (open) process.stdin.resume();
    else process.stdin.pause();
    // Asks the terminal to mark where a paste starts and ends.
    if (takesEscapes(this.#output)) this.#output.write(open ? '\x1b[?2004h' : '\x1b[?2004l');
  }

  #read(chunk: string): void {
    this.#lastInputAt = Date.now();
    let text = this.#unread + chunk;
    for (;;) {
      const marker = this.#paste === undefined ? PASTE_START : PASTE_END;
      const at = text.indexOf(marker);
      if (at === -1) {
        const lastEscape = text.lastIndexOf('\x1b');
        const mayBeMarker = lastEscape !== -1 && marker.startsWith(text.slice(lastEscape));
        this.#unread = mayBeMarker ? text.slice(lastEscape) : '';
        this.#take(mayBeMarker ? text.slice(0, lastEscape) : text);
        break;
      }
      this.#take(text.slice(0, at));
      if (this.#paste !== undefined) this.queue.push({ paste: this.#paste });
      this.#paste = this.#paste === undefined ? '' : undefined;
      text = text.slice(at + marker.length);
    }
    this.dispatch();
  }

  #take(text: string): void {
    if (this.#paste !== undefined) this.#paste += text;
    else for (const [keys] of text.matchAll(KEYS)) this.queue.push({ keys });
  }
}

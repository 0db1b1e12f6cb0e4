import { closeSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { McpChatError } from '../base/errors.ts';
import { decodeText } from '../base/text.ts';
import type { Ask, LineSource, TypedInput } from './input.ts';
import { safeJson } from './sanitize.ts';
import { type Output, Screen, takesColour, widthOf } from './screen.ts';
import { Status } from './status.ts';
import { dim, red, render, type Text, yellow } from './text.ts';

export type { Ask };

/** The one owner of stdin, stdout and stderr. All that it prints has been made safe to print. */
export class Terminal {
  readonly screen = new Screen();
  readonly status = new Status(this.screen, () => this.quiet);
  quiet = false;
  /** Called for a Ctrl-C that raw mode has kept from becoming a signal. */
  onInterrupt: () => void = () => process.kill(process.pid, 'SIGINT');
  readonly #ttys = [0, 1, 2].filter(isatty);
  #typed?: TypedInput;
  #stdinIsSpent = false;

  get width(): number {
    return widthOf(process.stdout);
  }

  /** Whether lines are typed, and not piped. */
  get isInteractive(): boolean {
    return Boolean(process.stdin.isTTY && (process.stdout.isTTY || process.stderr.isTTY));
  }

  get canAsk(): boolean {
    return Boolean(process.stdin.isTTY && process.stderr.isTTY) && !this.#stdinIsSpent;
  }

  get isOutputPiped(): boolean {
    return !process.stdout.isTTY;
  }

  /** A line of results or of the transcript. */
  print(text: Text): void {
    this.#writeLine(process.stdout, text);
  }

  printJson(value: unknown, indent?: number): void {
    this.screen.writeLine(process.stdout, safeJson(value, indent));
  }

  /** Exactly these bytes, for a file or a pipe. */
  printBytes(bytes: Buffer): void {
    process.stdout.write(bytes);
  }

  /** A line on stderr that `--quiet` does not silence. */
  tell(text: Text): void {
    this.#writeLine(process.stderr, text);
  }

  note(text: Text): void {
    if (!this.quiet) this.tell(text);
  }

  notice(message: string): void {
    this.note(dim(message));
  }

  warn(message: string): void {
    this.note([yellow('Warning: '), message]);
  }

  error(message: string): void {
    this.tell([red('Error: '), message]);
  }

  async openLines(): Promise<LineSource> {
    if (this.isInteractive) return this.#typedInput();
    const { PipedInput } = await import('./piped-input.ts');
    return new PipedInput(this.screen);
  }

  /** One run of questions. Those of parallel calls take turns. */
  async dialogue<T>(converse: (ask: Ask) => Promise<T>): Promise<T> {
    const input = await this.#typedInput();
    return input.dialogue((ask) => this.status.pausedFor(() => converse(ask)));
  }

  /** All of stdin, for `-`. There is no asking the user anything afterwards. */
  async readStdin(): Promise<string> {
    this.#stdinIsSpent = true;
    const text = decodeText(await buffer(process.stdin));
    if (text !== undefined) return text;
    throw new McpChatError('usage', 'Standard input is not UTF-8 text. Convert it, and try again.');
  }

  /** Gives the terminal back, and waits until a pipe has taken all that was written. */
  async close(): Promise<void> {
    this.status.stopAll();
    this.screen.endLine();
    this.#typed?.close();
    await Promise.all(
      [process.stdout, process.stderr].map((output) => new Promise((done) => output.write('', done))),
    );
    // At exit Node resets each terminal that it still has open, and aborts on one that has hung up.
    for (const fd of this.#ttys) if (!isatty(fd)) closeSync(fd);
  }

  async #typedInput(): Promise<TypedInput> {
    const { TypedInput } = await import('./input.ts');
    const output = process.stdout.isTTY ? process.stdout : process.stderr;
    this.#typed ??= new TypedInput(this.screen, output, () => this.onInterrupt());
    return this.#typed;
  }

  #writeLine(output: Output, text: Text): void {
    this.screen.writeLine(output, render(text, takesColour(output)));
  }
}

import { createInterface } from 'node:readline';
import { cancelled, untilAborted } from '../base/waiting.ts';
import { type Devices, type Edited, type EditOptions, editLine } from './editor.ts';
import { Keyboard } from './keyboard.ts';
import { type Output, type Screen, takesColour } from './screen.ts';
import { dim, render } from './text.ts';

/** Where the lines of the chat and the explorer come from. */
export interface LineSource {
  /** Gives nothing once the user has left, or the input has ended. */
  readLine(options: EditOptions): Promise<string | undefined>;
}

/** Every line of a pipe, in order. Each is echoed, so that the transcript reads as it would at a terminal. */
export class PipedInput implements LineSource {
  readonly #screen: Screen;
  readonly #lines = createInterface({ input: process.stdin, crlfDelay: Infinity })[Symbol.asyncIterator]();

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  async readLine({ prompt, signal }: EditOptions): Promise<string | undefined> {
    this.#screen.write(process.stdout, render(prompt, takesColour(process.stdout)));
    const { value, done } = await untilAborted(this.#lines.next(), signal);
    this.#screen.write(process.stdout, `${done ? '' : render(value, false)}\n`);
    return done ? undefined : value;
  }
}

export class TypedInput implements LineSource {
  readonly #devices: Devices;
  readonly #onInterrupt: () => void;
  #isRepl = false;

  constructor(screen: Screen, output: Output, onInterrupt: () => void) {
    this.#devices = { screen, output, keyboard: new Keyboard(output, onInterrupt) };
    this.#onInterrupt = onInterrupt;
  }

  async readLine(options: EditOptions): Promise<string | undefined> {
    const { screen, output } = this.#devices;
    this.#isRepl = true;
    let earlierLines = '';
    let warned = false;
    for (;;) {
      const edited = await this.#edit(earlierLines ? { ...options, prompt: dim('... ') } : options);
      if (edited.ended === 'eof') return undefined;
      const text = earlierLines + edited.text;
      if (edited.ended === 'interrupt') {
        if (text === '' && warned) return undefined;
        warned = text === '';
        if (warned)
          screen.writeLine(output, render(dim('Press Ctrl-C again to leave.'), takesColour(output)));
        earlierLines = '';
      } else if (edited.text.endsWith('\\')) {
        earlierLines = `${text.slice(0, -1)}\n`;
      } else {
        if (!process.stdout.isTTY) screen.writeLine(process.stdout, render([options.prompt, text], false));
        return text;
      }
    }
  }

  /** Gives nothing for Ctrl-D. Ctrl-C cancels the work that the question is part of. */
  async ask(options: EditOptions): Promise<string | undefined> {
    const { keyboard } = this.#devices;
    const edited = await keyboard.withFreshInput(() => this.#edit(options));
    // Only a REPL has a later prompt to keep keys for.
    if (!this.#isRepl) keyboard.close();
    if (edited.ended === 'interrupt') this.#onInterrupt();
    if (edited.ended === 'interrupt' || options.signal?.aborted) throw cancelled();
    return edited.ended === 'enter' ? edited.text : undefined;
  }

  close(): void {
    this.#devices.keyboard.close();
  }

  #edit(options: EditOptions): Promise<Edited> {
    return new Promise((resolve) => editLine(options, this.#devices, resolve));
  }
}

import { createInterface } from 'node:readline';
import { untilAborted } from '../base/waiting.ts';
import type { EditOptions } from './editor.ts';
import type { LineSource } from './input.ts';
import { type Screen, takesColour } from './screen.ts';
import { render } from './text.ts';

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

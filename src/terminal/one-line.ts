import { count, excerpt } from '../base/text.ts';
import { sanitize } from './sanitize.ts';

const LINE_BREAK = '␤';
/** Readline can't redraw a line that is taller than the screen. */
const MAX_CHARS_SHOWN = 800;

/** Readline edits one line. So in a paste or in history, a sign stands for a line break, and a label for a long text. */
export class OneLine {
  readonly #labelled = new Map<string, string>();

  fold(unsafe: string): string {
    const text = sanitize(unsafe).replaceAll('\r\n', '\n');
    if (text.length <= MAX_CHARS_SHOWN) return text.replaceAll('\n', LINE_BREAK);
    const summary = `${excerpt(text, 20)} ${count(text.length, 'character')}`;
    const label = this.#labelled.has(`‹${summary}›`)
      ? `‹${summary}, no. ${this.#labelled.size + 1}›`
      : `‹${summary}›`;
    this.#labelled.set(label, text);
    return label;
  }

  unfold(line: string): string {
    let text = line.replaceAll(LINE_BREAK, '\n');
    for (const [label, whole] of this.#labelled) text = text.replaceAll(label, () => whole);
    return text;
  }
}

// biome-ignore-all lint/suspicious/noControlCharactersInRegex: keys are control characters
import { decodeKey, ENTER, ESCAPE, KEY, NEW_LINE } from './keys.ts';

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';
/** An Escape that nothing follows for this long was the Esc key. */
export const ESCAPE_MS = 50;
/** On a slow connection, the rest of a sequence may take this long. */
const SEQUENCE_MS = 500;
const UNFINISHED_SEQUENCE = /\x1b(?:\[\[?[0-?]{0,32}|O)?$/;
/** Nobody types Enter and more text between two reads. */
const SEVERAL_LINES =
  /^[^\x00-\x08\x0a-\x1f\x7f]*\r+[^\x00-\x08\x0a-\x1f\x7f][^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]*$/;

/** One key, or all of a paste. */
export type Input = { key: string } | { paste: string };

/** Tells what was typed from what was pasted, wherever the terminal's chunks end. */
export class KeyReader {
  readonly #pastesAreMarked: boolean;
  #paste?: string;
  /** The start of a key's sequence, or of the marker around a paste. */
  #held = '';
  #heldSince = 0;
  /**
   * Whether Enter has been seen to arrive as a carriage return. Until then, a line feed that comes with text
   * is not Ctrl-J, but an Enter that a script sent or that was typed before we started.
   */
  #enterIsReturn = false;

  constructor(pastesAreMarked: boolean) {
    this.#pastesAreMarked = pastesAreMarked;
  }

  /** Whether the input so far ends in what may be the Esc key. */
  get endsInEscape(): boolean {
    return this.#paste === undefined && this.#held === ESCAPE;
  }

  *read(chunk: string): Generator<Input> {
    if (!this.#pastesAreMarked && SEVERAL_LINES.test(chunk)) {
      yield { paste: chunk };
      return;
    }
    let text = this.#continuesHeld(chunk) ? this.#held + chunk : chunk;
    this.#enterIsReturn ||= /\r(?!\n)/.test(chunk);
    for (let at = text.indexOf(this.#marker); at !== -1; at = text.indexOf(this.#marker)) {
      yield* this.#take(text.slice(0, at));
      text = text.slice(at + this.#marker.length);
      if (this.#paste !== undefined) yield { paste: this.#paste };
      this.#paste = this.#paste === undefined ? '' : undefined;
    }
    this.#held = UNFINISHED_SEQUENCE.exec(text)?.[0] ?? '';
    this.#heldSince = Date.now();
    yield* this.#take(text.slice(0, text.length - this.#held.length));
  }

  #continuesHeld(chunk: string): boolean {
    const patience = this.endsInEscape && !chunk.startsWith('[') ? ESCAPE_MS : SEQUENCE_MS;
    return this.#paste !== undefined || Date.now() - this.#heldSince < patience;
  }

  get #marker(): string {
    return this.#paste === undefined ? PASTE_START : PASTE_END;
  }

  *#take(text: string): Generator<Input> {
    if (this.#paste !== undefined) {
      this.#paste += text;
      return;
    }
    for (const [sent] of text.matchAll(KEY)) {
      const key = sent === NEW_LINE && text !== sent && !this.#enterIsReturn ? ENTER : decodeKey(sent);
      if (key !== undefined) yield { key };
    }
  }
}

export function isKey(input: Input | undefined, ...keys: string[]): boolean {
  return input !== undefined && 'key' in input && keys.includes(input.key);
}

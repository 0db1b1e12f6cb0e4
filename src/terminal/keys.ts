// biome-ignore-all lint/suspicious/noControlCharactersInRegex: keys are control characters

export const CTRL_C = '\x03';
export const CTRL_D = '\x04';
export const CTRL_Z = '\x1a';
export const ENTER = '\r';
export const TAB = '\t';
const ESCAPE = '\x1b';
const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';
/** The rest of a sequence follows its Escape at once. After this long, it was the Escape key. */
const ESCAPE_MS = 500;
/** Nobody types Enter and more text between two reads. */
const SEVERAL_LINES =
  /^[^\x00-\x08\x0a-\x1f\x7f]*\r+[^\x00-\x08\x0a-\x1f\x7f][^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]*$/;

/** One character, which may be part of an arrow key's sequence, or all of a paste. */
export type Input = { key: string } | { paste: string };

/** Tells what was typed from what was pasted, wherever the terminal's chunks end. */
export class KeyReader {
  readonly #pastesAreMarked: boolean;
  #paste?: string;
  /** What may be the start of a marker. */
  #held = '';
  #heldSince = 0;

  constructor(pastesAreMarked: boolean) {
    this.#pastesAreMarked = pastesAreMarked;
  }

  *read(chunk: string): Generator<Input> {
    if (!this.#pastesAreMarked && SEVERAL_LINES.test(chunk)) {
      yield { paste: chunk };
      return;
    }
    const wasEscapeKey = this.#paste === undefined && Date.now() - this.#heldSince > ESCAPE_MS;
    let text = wasEscapeKey ? chunk : this.#held + chunk;
    for (let at = text.indexOf(this.#marker); at !== -1; at = text.indexOf(this.#marker)) {
      yield* this.#take(text.slice(0, at));
      text = text.slice(at + this.#marker.length);
      if (this.#paste !== undefined) yield { paste: this.#paste };
      this.#paste = this.#paste === undefined ? '' : undefined;
    }
    const tail = text.slice(Math.max(text.lastIndexOf(ESCAPE), 0));
    this.#held = this.#marker.startsWith(tail) ? tail : '';
    this.#heldSince = Date.now();
    yield* this.#take(text.slice(0, text.length - this.#held.length));
  }

  get #marker(): string {
    return this.#paste === undefined ? PASTE_START : PASTE_END;
  }

  *#take(text: string): Generator<Input> {
    if (this.#paste !== undefined) this.#paste += text;
    else for (const key of text.replace(/\r?\n/g, ENTER)) yield { key };
  }
}

export function isKey(input: Input | undefined, key: string): boolean {
  return input !== undefined && 'key' in input && input.key === key;
}

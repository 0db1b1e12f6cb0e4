const NEWLINE = 0x0a;
/** How much is kept from each end of a line that is too long. */
const END_BYTES = 1000;

export interface LineHandlers {
  line(text: string): void;
  /** Called twice for a line over the limit: with its start at once, and with its end when that comes. */
  tooLong(fragment: string, end: 'start' | 'end'): void;
}

/** Cuts bytes into lines. `node:readline` would hold a line of any length; this has a limit. */
export class LineSplitter {
  readonly #maxBytes: number;
  readonly #handlers: LineHandlers;
  #chunks: Buffer[] = [];
  #bytes = 0;

  constructor(maxBytes: number, handlers: LineHandlers) {
    this.#maxBytes = maxBytes;
    this.#handlers = handlers;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#hold(chunk.subarray(start, end));
      this.#release();
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  /** Passes on what came after the last newline. */
  flush(): void {
    if (this.#bytes > 0) this.#release();
  }

  #hold(piece: Buffer): void {
    const wasWithinLimit = this.#bytes <= this.#maxBytes;
    this.#chunks.push(piece);
    this.#bytes += piece.length;
    if (this.#bytes <= this.#maxBytes) return;
    const held = Buffer.concat(this.#chunks);
    if (wasWithinLimit) this.#handlers.tooLong(held.toString('utf8', 0, END_BYTES), 'start');
    this.#chunks = [held.subarray(-END_BYTES)];
  }

  #release(): void {
    const text = Buffer.concat(this.#chunks).toString();
    const tooLong = this.#bytes > this.#maxBytes;
    this.#chunks = [];
    this.#bytes = 0;
    if (tooLong) this.#handlers.tooLong(text, 'end');
    else this.#handlers.line(text);
  }
}

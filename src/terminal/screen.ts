export type Output = NodeJS.WriteStream;

/** Something at the bottom of the screen that makes way for whatever is printed. */
export interface Overlay {
  erase(): void;
  draw(): void;
}

const DEFAULT_WIDTH = 80;

/** Whether the stream is a terminal on which we may move the cursor. */
export function takesEscapes(output: Output): boolean {
  return output.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

export function takesColour(output: Output): boolean {
  const forced = process.env.FORCE_COLOR;
  return forced === undefined ? takesEscapes(output) : forced !== '0' && forced !== 'false';
}

export function widthOf(output: Output): number {
  return output.columns || DEFAULT_WIDTH;
}

/** Keeps what is written to stdout and stderr from running into other text. */
export class Screen {
  readonly overlays = new Set<Overlay>();
  /** The stream whose last line is unfinished. */
  #open?: Output;

  get isMidLine(): boolean {
    return this.#open !== undefined;
  }

  /** Continues the current line. */
  write(output: Output, text: string): void {
    if (text === '') return;
    for (const overlay of this.overlays) overlay.erase();
    const sharesScreen = output.isTTY && this.#open?.isTTY;
    if (this.#open !== output && sharesScreen) this.endLine();
    output.write(text);
    if (!text.endsWith('\n')) this.#open = output;
    else if (this.#open === output) this.#open = undefined;
    for (const overlay of this.overlays) overlay.draw();
  }

  writeLine(output: Output, text: string): void {
    if (this.#open === output) this.endLine();
    this.write(output, `${text}\n`);
  }

  endLine(): void {
    this.#open?.write('\n');
    this.#open = undefined;
  }
}

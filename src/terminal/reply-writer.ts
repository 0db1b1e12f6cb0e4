import { MarkdownStream } from './markdown/stream.ts';
import { StreamSanitizer } from './sanitize.ts';
import { type Output, type Screen, takesColour, takesEscapes, widthOf } from './screen.ts';
import type { Terminal } from './terminal.ts';

/** One stretch of the model's text or thinking: Markdown on a colour terminal, and as it came elsewhere. */
export class ReplyWriter {
  readonly #screen: Screen;
  readonly #output: Output;
  readonly #sanitizer = new StreamSanitizer();
  readonly #markdown?: MarkdownStream;

  constructor({ screen }: Terminal, kind: 'text' | 'thinking', stream: 'stdout' | 'stderr') {
    const output = process[stream];
    this.#screen = screen;
    this.#output = output;
    if (takesEscapes(output) && takesColour(output)) {
      this.#markdown = new MarkdownStream({ width: () => widthOf(output), dim: kind === 'thinking' });
    } else if (kind === 'thinking') {
      screen.write(output, 'Thinking: ');
    }
  }

  /** Gives whether anything showed, since a table or an open span is held back. */
  push(chunk: string): boolean {
    return this.#write(this.#sanitizer.push(chunk));
  }

  end(): void {
    this.#write(this.#sanitizer.end());
    this.#screen.write(this.#output, this.#markdown?.end() ?? '');
    this.#screen.endLine();
  }

  #write(text: string): boolean {
    const shown = this.#markdown?.push(text.replaceAll('\r', '')) ?? text;
    this.#screen.write(this.#output, shown);
    return shown !== '';
  }
}

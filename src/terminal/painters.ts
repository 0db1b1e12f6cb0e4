import { clearScreenDown, cursorTo, moveCursor } from 'node:readline';
import type { Interface } from 'node:readline/promises';
import stringWidth from 'string-width';
import { type Output, type Overlay, widthOf } from './screen.ts';

/** Shows the line being typed. */
export interface Painter extends Overlay {
  /** After a key. */
  update(): void;
  /** After Enter. */
  finish(): void;
}

/** Readline does the drawing; we only take its line away and bring it back. */
export function readlinePainter(readline: Interface, output: Output): Painter {
  let rows = 0;
  return {
    erase(): void {
      rows = readline.getCursorPos().rows;
      moveCursor(output, 0, -rows);
      cursorTo(output, 0);
      clearScreenDown(output);
    },
    draw(): void {
      // Readline starts by going up to where it last drew its first row.
      output.write('\n'.repeat(rows));
      readline.prompt(true);
    },
    update(): void {},
    finish(): void {},
  };
}

/** Draws with no escapes, for NO_COLOR and TERM=dumb, and can leave a password out. */
export function plainPainter(readline: Interface, output: Output, hidden: boolean): Painter {
  let shown = '';
  let behindCursor = '';

  function erase(): void {
    const width = stringWidth(shown);
    // With no escapes there is no going up, so a line that has wrapped is drawn anew below.
    output.write(width < widthOf(output) ? `\r${' '.repeat(width)}\r` : '\n');
    [shown, behindCursor] = ['', ''];
  }

  function draw(): void {
    const line = hidden ? '' : readline.line;
    const [text, behind] = [readline.getPrompt() + line, line.slice(readline.cursor)];
    if (behindCursor || !text.startsWith(shown)) erase();
    output.write(text.slice(shown.length) + '\b'.repeat(stringWidth(behind)));
    [shown, behindCursor] = [text, behind];
  }

  return { erase, draw, update: draw, finish: () => void output.write('\n') };
}

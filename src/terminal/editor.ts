import { createInterface } from 'node:readline/promises';
import { PassThrough } from 'node:stream';
import { CTRL_C, type Keyboard } from './keyboard.ts';
import { paragraph } from './layout.ts';
import { plainPainter, readlinePainter } from './painters.ts';
import { sanitize } from './sanitize.ts';
import { type Output, type Screen, takesColour, takesEscapes, widthOf } from './screen.ts';
import { render, type Text } from './text.ts';

/** Readline edits one line, so this stands for a line break in a paste or in history. */
const LINE_BREAK = '␤';
const MAX_CHOICES_SHOWN = 100;

/** What could be typed in place of `word`, the text just before the cursor. */
export interface Completions {
  word: string;
  choices: string[];
}

export interface EditOptions {
  prompt: Text;
  /** Oldest first. */
  history?: string[];
  complete?: (beforeCursor: string) => Promise<Completions>;
  hidden?: boolean;
  signal?: AbortSignal;
}

export interface Devices {
  keyboard: Keyboard;
  screen: Screen;
  output: Output;
}

export type Edited = { ended: 'enter' | 'interrupt'; text: string } | { ended: 'eof' };

/** Lets the user edit one line. Readline gets its keys from us, so it never sees what comes after Enter. */
export function editLine(
  options: EditOptions,
  { keyboard, screen, output }: Devices,
  onDone: (edited: Edited) => void,
): void {
  const { prompt, history = [], complete, hidden = false, signal } = options;
  const readlineDraws = takesEscapes(output) && !hidden;
  const input = new PassThrough();
  const readline = createInterface({
    input,
    output: readlineDraws ? output : undefined,
    terminal: true,
    prompt: render(prompt, takesColour(output)),
    history: history.map(toOneLine).reverse(),
    historySize: history.length + 1,
  });
  const painter = readlineDraws ? readlinePainter(readline, output) : plainPainter(readline, output, hidden);
  let state: 'reading' | 'completing' | 'done' = 'reading';

  function finish(edited: Edited): void {
    if (state === 'done') return;
    state = 'done';
    if (edited.ended !== 'enter' && readlineDraws) {
      readline.write(null, { name: 'end' });
      output.write('\n');
    }
    painter.finish();
    screen.overlays.delete(painter);
    keyboard.onInput = undefined;
    signal?.removeEventListener('abort', giveUp);
    process.stdin.off('end', giveUp);
    readline.close();
    onDone(edited);
    setImmediate(() => keyboard.dispatch());
  }

  function giveUp(): void {
    finish({ ended: 'eof' });
  }

  function takeInput(): void {
    while (state === 'reading') {
      const next = keyboard.queue.shift();
      if (!next) return;
      if ('paste' in next) readline.write(toOneLine(next.paste));
      else if (next.keys === CTRL_C) finish({ ended: 'interrupt', text: readline.line });
      else if (next.keys === '\t') void completeWord();
      else if (next.keys === '\x04' && readline.line === '') giveUp();
      else input.emit('data', next.keys);
      if (screen.overlays.has(painter)) painter.update();
    }
  }

  async function completeWord(): Promise<void> {
    if (!complete) return;
    state = 'completing';
    const { word, choices } = await complete(readline.line.slice(0, readline.cursor));
    if (state !== 'completing') return;
    const matches = [...new Set(choices)].filter(
      (choice) => choice.startsWith(word) && toOneLine(choice) === choice,
    );
    const addition = commonStart(matches).slice(word.length);
    if (addition) readline.write(addition);
    else if (matches.length > 1) screen.writeLine(output, listOf(matches, widthOf(output)));
    painter.update();
    state = 'reading';
    takeInput();
  }

  readline.on('line', (line) => finish({ ended: 'enter', text: line.replaceAll(LINE_BREAK, '\n') }));
  readline.on('SIGTSTP', () => {
    painter.erase();
    keyboard.suspend(painter.draw);
  });
  signal?.addEventListener('abort', giveUp);
  process.stdin.on('end', giveUp);

  for (const overlay of screen.overlays) overlay.erase();
  screen.endLine();
  screen.overlays.add(painter);
  keyboard.open();
  painter.draw();
  keyboard.onInput = takeInput;
  if (signal?.aborted) giveUp();
  takeInput();
}

function toOneLine(text: string): string {
  return sanitize(text).replace(/\r?\n/g, LINE_BREAK);
}

function commonStart([first = '', ...others]: string[]): string {
  let common = [...first];
  for (const other of others) {
    const characters = [...other];
    const differs = common.findIndex((character, index) => character !== characters[index]);
    if (differs !== -1) common = common.slice(0, differs);
  }
  return common.join('');
}

function listOf(choices: string[], width: number): string {
  const more = choices.length > MAX_CHOICES_SHOWN ? `  … and ${choices.length - MAX_CHOICES_SHOWN} more` : '';
  return paragraph(
    choices
      .slice(0, MAX_CHOICES_SHOWN)
      .map((choice) => choice.trim())
      .join('  ') + more,
    width,
  );
}

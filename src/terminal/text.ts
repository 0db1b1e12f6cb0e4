import { styleText } from 'node:util';
import { sanitize } from './sanitize.ts';

type Style = 'bold' | 'dim' | 'red' | 'yellow' | 'green' | 'cyan' | 'magenta' | 'blue';

/** Style is kept apart from the words until they are written, so no string ever needs to hold an escape. */
export type Text = string | undefined | false | { style: Style; text: Text } | Text[];

export const bold = (text: Text): Text => ({ style: 'bold', text });
export const dim = (text: Text): Text => ({ style: 'dim', text });
export const red = (text: Text): Text => ({ style: 'red', text });
export const yellow = (text: Text): Text => ({ style: 'yellow', text });
export const green = (text: Text): Text => ({ style: 'green', text });
export const cyan = (text: Text): Text => ({ style: 'cyan', text });
export const magenta = (text: Text): Text => ({ style: 'magenta', text });
export const blue = (text: Text): Text => ({ style: 'blue', text });

/** One under another, leaving out those that are `undefined` or `false`. */
export function lines(all: Text[]): Text {
  const present = all.filter((line) => line !== undefined && line !== false);
  return present.map((line, index) => [index > 0 && '\n', line]);
}

export function render(text: Text, colour: boolean, styles: Style[] = []): string {
  if (!text) return '';
  if (Array.isArray(text)) return text.map((piece) => render(piece, colour, styles)).join('');
  if (typeof text !== 'string') return render(text.text, colour, [...styles, text.style]);
  const safe = sanitize(text);
  return colour && styles.length > 0 ? styleText(styles, safe, { validateStream: false }) : safe;
}

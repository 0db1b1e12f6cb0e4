import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { excerpt } from '../base/text.ts';
import { sanitize } from './sanitize.ts';

/** Measuring is slow, and no screen shows a longer line whole. */
const MAX_MEASURED = 10_000;

/** The start of a text, on one line of at most `width` columns. */
export function clip(text: string, width: number): string {
  const line = excerpt(sanitize(text.slice(0, MAX_MEASURED)), Math.max(width, 2));
  if (stringWidth(line) <= width) return line;
  return `${wrapAnsi(line, Math.max(width - 1, 2), { hard: true, wordWrap: false }).split('\n', 1)[0]}…`;
}

/** Wrapped at spaces, with every line indented. */
export function paragraph(text: string, width: number, indent = 0, breakWords = true): string {
  const wrapped = wrapAnsi(sanitize(text).trim(), Math.max(width - indent, 20), { hard: breakWords });
  return wrapped.replace(/^(?=.)/gm, ' '.repeat(indent));
}

/** Wraps a rendered message between words. An indented line is quoted output or a command, and stays whole. */
export function wrapMessage(rendered: string, width: number): string {
  const staysWhole = (line: string): boolean =>
    line.length <= width || line.length > MAX_MEASURED || /^\s/.test(stripVTControlCharacters(line));
  return rendered.replace(/.+/g, (line) => (staysWhole(line) ? line : wrapAnsi(line, width)));
}

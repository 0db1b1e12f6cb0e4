import stringWidth from 'string-width';
import { sanitize } from './sanitize.ts';

const MAX_CHOICES_SHOWN = 100;
const COLUMN_GAP = 2;

/** What could be typed in place of `word`, the text just before the cursor. */
export interface Completions {
  word: string;
  choices: string[];
}

/** The choices that start with the word or, if none does, those that do in another letter case. */
export function matchesOf({ word, choices }: Completions): string[] {
  const typable = [...new Set(choices)].filter(
    (choice) => sanitize(choice) === choice && !choice.includes('\n'),
  );
  const exact = typable.filter((choice) => choice.startsWith(word));
  return exact.length > 0
    ? exact
    : typable.filter((choice) => choice.toLowerCase().startsWith(word.toLowerCase()));
}

export function commonStart([first = '', ...others]: string[]): string {
  const common = [...first];
  for (const other of others) {
    const characters = [...other];
    const differs = common.findIndex((character, index) => character !== characters[index]);
    if (differs !== -1) common.length = differs;
  }
  return common.join('');
}

export function inColumns(choices: string[], width: number): string {
  const shown = choices.slice(0, MAX_CHOICES_SHOWN).map((choice) => choice.trim());
  const columnWidth = Math.max(...shown.map((choice) => stringWidth(choice))) + COLUMN_GAP;
  const columns = Math.max(Math.floor(width / columnWidth), 1);
  const cells = shown.map((choice) => choice + ' '.repeat(columnWidth - stringWidth(choice)));
  const rows: string[] = [];
  while (cells.length > 0) rows.push(cells.splice(0, columns).join('').trimEnd());
  if (choices.length > shown.length) rows.push(`… and ${choices.length - shown.length} more`);
  return rows.join('\n');
}

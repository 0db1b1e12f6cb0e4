import { readFileSync } from 'node:fs';
import { messageOf } from '../../base/errors.ts';
import { decodeText, excerpt } from '../../base/text.ts';
import { expandTilde } from '../../config/home.ts';
import { badArguments, exactJson } from './json.ts';

/** `key=value`, `key:=JSON` or `key@=FILE`. */
export interface Assignment {
  key: string;
  operator: string;
  operand: string;
}

export function isJsonObject(word: string): boolean {
  return word.trimStart().startsWith('{');
}

export function toAssignment(word: string): Assignment {
  const [, key, operator, operand] = /^([^=]+?)([:@]?=)(.*)$/s.exec(word) ?? [];
  if (key && operator && !isJsonObject(word)) return { key, operator, operand: operand ?? '' };
  throw badArguments(
    `"${excerpt(word, 40)}" is not key=value, key:=JSON or key@=FILE. Quote a value that has spaces, or give one JSON object alone.`,
  );
}

/** The value on the right-hand side. `fromText` types it, unless it is a JSON literal. */
export function evaluate(
  { key, operator, operand }: Assignment,
  fromText: (text: string) => unknown,
): unknown {
  if (operator !== ':=') return fromText(operator === '@=' ? readText(operand, key) : operand);
  return exactJson(
    operand,
    `The value of ${key}`,
    `Put JSON in single quotes, or write ${key}=TEXT for a string.`,
  );
}

function readText(path: string, key: string): string {
  let reason = 'it is not UTF-8 text';
  try {
    const text = decodeText(readFileSync(expandTilde(path, process.env)));
    if (text !== undefined) return text;
  } catch (error) {
    reason = messageOf(error);
  }
  throw badArguments(`Could not read "${path}" for ${key}: ${reason}.`);
}

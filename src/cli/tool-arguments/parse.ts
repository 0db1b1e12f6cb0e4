import { readFileSync } from 'node:fs';
import { messageOf } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { decodeText, didYouMean, excerpt } from '../../base/text.ts';
import { otherParameter, type Parameter, parametersOf, unknownKeys } from '../../schema/parameters.ts';
import { badArguments, exactJson } from './json.ts';
import { takesArray, typedItem, typedValue } from './types.ts';

/** `key=value`, `key:=JSON` or `key@=FILE`. */
interface Assignment {
  key: string;
  operator: string;
  operand: string;
}

/** The arguments that the words stand for. Required ones may be missing: the caller can ask for those. */
export function parseArguments(words: string[], schema: JsonObject): JsonObject {
  if (words[0]?.trimStart().startsWith('{')) return wholeObject(words);

  const byKey = new Map<string, Assignment[]>();
  for (const assignment of words.map(toAssignment)) {
    const group = byKey.get(assignment.key) ?? [];
    group.push(assignment);
    byKey.set(assignment.key, group);
  }

  const parameters = new Map(parametersOf(schema).map((parameter) => [parameter.name, parameter]));
  const unknown = unknownKeys(schema, [...byKey.keys()]);
  if (unknown.length > 0) {
    throw badArguments(unknown.map((key) => noSuchKey(key, [...parameters.keys()])).join(' '));
  }

  return Object.fromEntries(
    Array.from(byKey, ([key, group]) => [
      key,
      valueFrom(group, parameters.get(key) ?? otherParameter(schema, key)),
    ]),
  );
}

function wholeObject([json = '', ...rest]: string[]): JsonObject {
  const advice = 'Keys and strings need double quotes; in a shell, put the whole object in single quotes.';
  const value = exactJson(json.trim(), 'The object of arguments', advice);
  if (isObject(value) && rest.length === 0) return value;
  throw badArguments('Give either one JSON object or key=value words, and nothing after the object.');
}

function toAssignment(word: string): Assignment {
  const [, key, operator, operand] = /^([^=]+?)([:@]?=)(.*)$/s.exec(word) ?? [];
  if (key && operator && !word.trimStart().startsWith('{')) return { key, operator, operand: operand ?? '' };
  throw badArguments(
    `"${excerpt(word, 40)}" is not key=value, key:=JSON or key@=FILE. Quote a value that has spaces, or give one JSON object alone.`,
  );
}

function noSuchKey(key: string, names: string[]): string {
  const known =
    names.length === 0 ? ' It takes none.' : ` The parameters are: ${excerpt(names.join(', '), 300)}.`;
  return `There is no parameter "${excerpt(key, 80)}".${didYouMean(key, names) || known}`;
}

function valueFrom(group: Assignment[], parameter: Parameter): unknown {
  const [first] = group;
  if (first && group.length === 1) return evaluate(first, (text) => typedValue(text, parameter));
  if (!takesArray(parameter)) {
    throw badArguments(`${parameter.name} is given more than once, but is not an array.`);
  }
  return group.map((assignment, index) => evaluate(assignment, (text) => typedItem(text, index, parameter)));
}

function evaluate({ key, operator, operand }: Assignment, typed: (text: string) => unknown): unknown {
  if (operator !== ':=') return typed(operator === '@=' ? readText(operand, key) : operand);
  return exactJson(
    operand,
    `The value of ${key}`,
    `Put JSON in single quotes, or write ${key}=TEXT for a string.`,
  );
}

function readText(path: string, key: string): string {
  let reason = 'it is not UTF-8 text';
  try {
    const text = decodeText(readFileSync(path));
    if (text !== undefined) return text;
  } catch (error) {
    reason = messageOf(error);
  }
  throw badArguments(`Could not read "${path}" for ${key}: ${reason}.`);
}

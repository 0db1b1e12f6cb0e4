import { isObject, type JsonObject, listOf, parseJson } from '../../base/json.ts';
import { didYouMean, excerpt } from '../../base/text.ts';
import { branchesOf, choicesOf } from '../../schema/outline.ts';
import type { Parameter } from '../../schema/parameters.ts';
import { badArguments, exactJson, exactNumber } from './json.ts';

const NUMERAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const WANTED = new Map<unknown, string>([
  ['integer', 'an integer'],
  ['number', 'a number'],
  ['boolean', 'true or false'],
  ['object', 'a JSON object'],
  ['array', 'a JSON array'],
]);

/** The value that a text stands for, going by the parameter's schema and not by how the text looks. */
export function typedValue(text: string, parameter: Parameter): unknown {
  const { name, schema, nullable } = parameter;
  const branches = branchesOf(schema);
  const array = branches.find(({ type }) => type === 'array');
  const value = read(text, array && isOneRow(text, array) ? [] : branches, name);
  if (value !== undefined) return value;
  if (nullable && text.trim() === 'null') return null;
  if (!array) throw mismatch(text, branches, name);

  // Most often a JSON array whose quotes the shell took, which must not become one odd string.
  if (/^\[.*\]$/s.test(text.trim())) {
    exactJson(
      text,
      `The value of ${name}`,
      `Repeat ${name}=ITEM for each item, or write '${name}:=["a", "b"]'.`,
    );
  }
  return [typedItem(text, 0, parameter)];
}

/** The same for one of the items of an array parameter. */
export function typedItem(text: string, index: number, { name, schema }: Parameter): unknown {
  const arrays = branchesOf(schema).filter(({ type }) => type === 'array' || type === undefined);
  const branches = arrays.flatMap((array) => itemBranches(array, index));
  const value = read(text, branches, name);
  if (value === undefined) throw mismatch(text, branches, `An item of ${name}`);
  return value;
}

export function takesArray({ schema, choices }: Parameter): boolean {
  return !choices && branchesOf(schema).some(({ type }) => type === 'array' || type === undefined);
}

function itemBranches(array: JsonObject, index: number): JsonObject[] {
  const item = listOf(array.prefixItems)[index] ?? array.items;
  return branchesOf(isObject(item) ? item : {});
}

/** For an array of arrays, `[1,2]` is one item where `[[1,2]]` is the whole. */
function isOneRow(text: string, array: JsonObject): boolean {
  if (!itemBranches(array, 0).every(({ type }) => type === 'array')) return false;
  const value = parseJson(text);
  return Array.isArray(value) && !value.every(Array.isArray);
}

/** Gives `undefined` when no branch takes the text. One that takes it as a string goes first. */
function read(text: string, branches: JsonObject[], name: string): unknown {
  const takesText = (branch: JsonObject): boolean =>
    choicesOf(branch)?.includes(text) ?? (branch.type === 'string' || branch.type === undefined);
  if (branches.some(takesText)) return text;
  return branches.map((branch) => readAs(text.trim(), branch, name)).find((value) => value !== undefined);
}

function readAs(text: string, branch: JsonObject, name: string): unknown {
  const subject = `The value of ${name}`;
  const choices = choicesOf(branch);
  if (choices) {
    const typed = JSON.stringify(parseJson(text));
    return choices.find((choice) => typeof choice !== 'string' && JSON.stringify(choice) === typed);
  }
  switch (branch.type) {
    case 'number':
    case 'integer': {
      const number = NUMERAL.test(text) ? exactNumber(text, subject) : undefined;
      return branch.type === 'number' || Number.isInteger(number) ? number : undefined;
    }
    case 'boolean':
      return /^(true|yes|y|false|no|n)$/i.test(text) ? /^[ty]/i.test(text) : undefined;
    case 'object':
      return text.startsWith('{')
        ? exactJson(text, subject, 'In a shell, put it in single quotes.')
        : undefined;
    case 'array':
      return Array.isArray(parseJson(text)) ? exactJson(text, subject, '') : undefined;
    default:
      return branch.type === 'null' && text === 'null' ? null : undefined;
  }
}

function mismatch(text: string, branches: JsonObject[], subject: string): Error {
  const wanted = branches.flatMap(
    (branch) =>
      choicesOf(branch)?.map((choice) => JSON.stringify(choice)) ?? WANTED.get(branch.type) ?? 'null',
  );
  const words = branches
    .flatMap((branch) => choicesOf(branch) ?? [])
    .filter((choice) => typeof choice === 'string');
  const expected = excerpt([...new Set(wanted)].join(' or '), 200) || 'left out';
  return badArguments(
    `${subject} must be ${expected}, not "${excerpt(text, 40)}".${didYouMean(text, words)}`,
  );
}

import { McpChatError } from '../base/errors.ts';
import { type JsonObject, parseJson } from '../base/json.ts';
import { excerpt } from '../base/text.ts';
import { isExact } from './numbers.ts';
import { branchesOf, choicesOf } from './outline.ts';

const NUMERAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/**
 * The value that a text stands for under a parameter's schema, whatever the text looks like: `00123` is a
 * string if the schema takes strings or has no type. Returns `undefined` if the text fits none of its types.
 * `name` is for the error about a number that would lose digits.
 */
export function typedScalar(text: string, schema: JsonObject, name: string): unknown {
  const branches = branchesOf(schema);
  if (branches.some((branch) => takesAsString(text, branch))) return text;
  return branches.map((branch) => readAs(text.trim(), branch, name)).find((value) => value !== undefined);
}

function takesAsString(text: string, branch: JsonObject): boolean {
  return choicesOf(branch)?.includes(text) ?? (branch.type === 'string' || branch.type === undefined);
}

function readAs(text: string, branch: JsonObject, name: string): unknown {
  const choices = choicesOf(branch);
  if (choices) {
    const typed = JSON.stringify(parseJson(text));
    return choices.find((choice) => typeof choice !== 'string' && JSON.stringify(choice) === typed);
  }
  switch (branch.type) {
    case 'number':
    case 'integer':
      if (!NUMERAL.test(text)) return undefined;
      if (!isExact(text)) throw losesDigits(text, `The value of ${name}`);
      return branch.type === 'number' || Number.isInteger(Number(text)) ? Number(text) : undefined;
    case 'boolean':
      return /^(true|yes|y|false|no|n)$/i.test(text) ? /^[ty]/i.test(text) : undefined;
    default:
      return branch.type === 'null' && text === 'null' ? null : undefined;
  }
}

/** The error for a number that JavaScript would round, such as a 64-bit id. `subject` starts its message. */
export function losesDigits(numeral: string, subject: string): McpChatError {
  return new McpChatError(
    'bad_arguments',
    `${subject} would lose digits: ${excerpt(numeral, 40)} can only be sent as ${Number(numeral)}. Use fewer digits, or a string if the server takes one.`,
  );
}

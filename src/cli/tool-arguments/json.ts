import { McpChatError, messageOf } from '../../base/errors.ts';
import { MAX_DEPTH, nestsTooDeeply } from '../../base/json.ts';
import { excerpt } from '../../base/text.ts';
import { roundedNumberIn } from '../../schema/numbers.ts';
import { losesDigits } from '../../schema/scalars.ts';

export function badArguments(message: string): McpChatError {
  return new McpChatError('bad_arguments', message);
}

/** Parses JSON that the user typed. `subject` names it in a message, and `hint` follows a syntax error. */
export function exactJson(text: string, subject: string, hint: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw badArguments(`${subject} is not valid JSON: ${excerpt(messageOf(error), 120)}. ${hint}`);
  }
  if (nestsTooDeeply(value)) throw badArguments(`${subject} nests more than ${MAX_DEPTH} levels deep.`);
  const rounded = roundedNumberIn(text);
  if (rounded !== undefined) throw losesDigits(rounded, subject);
  return value;
}

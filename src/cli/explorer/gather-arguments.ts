import type { JsonObject } from '../../base/json.ts';
import { cancelled } from '../../base/waiting.ts';
import { parametersOf } from '../../schema/parameters.ts';
import { askForValue } from '../ask/questions.ts';
import { badArguments } from '../tool-arguments/json.ts';
import { parseArguments } from '../tool-arguments/parse.ts';
import { typedValue } from '../tool-arguments/types.ts';
import type { Explorer } from './command.ts';

/** The arguments that were typed and, at a terminal, the required ones that were left out. */
export async function gatherArguments(
  typed: string[],
  schema: JsonObject,
  { context, signal }: Explorer,
): Promise<JsonObject> {
  const { terminal, prepared } = context;
  if (prepared.stdin !== undefined && !isJson(prepared.stdin)) {
    throw badArguments('Standard input must hold one JSON object.');
  }
  const words = prepared.stdin === undefined ? typed : [prepared.stdin];
  const given = parseArguments(words, schema);
  // JSON goes as it is, so that an author can see how the server takes a bad call.
  if (isJson(words[0] ?? '')) return given;

  const missing = parametersOf(schema).filter(
    ({ name, required }) => required && !Object.hasOwn(given, name),
  );
  if (missing.length === 0) return given;
  if (!terminal.canAsk) {
    const wanted = missing.map(({ name, type }) => `${name} (${type})`).join(', ');
    throw badArguments(
      `Required, and missing: ${wanted}. Add each as key=value, or give a JSON object, which is sent as it is.`,
    );
  }
  return terminal.dialogue(async (ask) => {
    const entries = Object.entries(given);
    for (const parameter of missing) {
      const answer = await askForValue(parameter, (text) => typedValue(text, parameter), {
        ask,
        terminal,
        signal,
      });
      if (!answer) throw cancelled();
      entries.push([parameter.name, answer.value]);
    }
    return Object.fromEntries(entries);
  });
}

function isJson(word: string): boolean {
  return word.trimStart().startsWith('{');
}

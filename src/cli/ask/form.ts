import type { ElicitResult } from '@modelcontextprotocol/client';
import { isObject, listOf } from '../../base/json.ts';
import type { Parameter } from '../../schema/parameters.ts';
import { compileSchema } from '../../schema/validate.ts';
import { badArguments } from '../tool-arguments/json.ts';
import { typedItem, typedValue } from '../tool-arguments/types.ts';
import { askForValue, type Dialogue } from './questions.ts';

type Content = NonNullable<ElicitResult['content']>;

/** The fields of a server's form, each answer checked against its schema. Gives nothing for Ctrl-D. */
export async function askForFields(fields: Parameter[], dialogue: Dialogue): Promise<Content | undefined> {
  const answers: [string, Content[string]][] = [];
  for (const field of fields) {
    const explained = { ...field, description: explain(field) };
    const answer = await askForValue(explained, (text) => readAnswer(text, field), dialogue);
    if (!answer) return undefined;
    if (isFormValue(answer.value)) answers.push([field.name, answer.value]);
  }
  return Object.fromEntries(answers);
}

function readAnswer(text: string, field: Parameter): unknown {
  const { name, schema, required } = field;
  if (text.trim() === '') {
    if (required && !('default' in field)) throw badArguments(`${name} is required. Ctrl-D cancels.`);
    return field.default;
  }
  const value =
    schema.type === 'array' && !text.startsWith('[')
      ? text.split(',').map((item, index) => typedItem(item.trim(), index, field))
      : typedValue(text, field);
  const verdict = compileSchema({ properties: { [name]: schema } })({ [name]: value });
  if (verdict.kind === 'invalid') throw badArguments(`${verdict.problem.replace(/^\//, '')}.`);
  return value;
}

/** A form may give its field a title, and each choice a title to go with the value that is typed. */
function explain({ schema, description }: Parameter): string {
  const item = isObject(schema.items) ? schema.items : schema;
  const titled = [...listOf(item.oneOf), ...listOf(item.anyOf)].filter(isObject);
  const choices = [
    ...titled.map((choice) => `  ${choice.const}: ${choice.title}`),
    ...listOf(item.enumNames).map((title, index) => `  ${listOf(item.enum)[index]}: ${title}`),
  ];
  const advice = schema.type === 'array' ? 'Separate choices with commas' : undefined;
  return [schema.title, description, ...choices, advice].filter(Boolean).join('\n');
}

function isFormValue(value: unknown): value is Content[string] {
  return Array.isArray(value) || ['string', 'number', 'boolean'].includes(typeof value);
}

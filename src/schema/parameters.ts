import { isObject, type JsonObject } from '../base/json.ts';
import { branchesOf, choicesOf, type Outline, outliner } from './outline.ts';
import { fieldSchema, shapeOf } from './shape.ts';
import { upgradeSchema } from './upgrade.ts';

/** One property of a schema, as a person needs to see it. */
export interface Parameter {
  name: string;
  required: boolean;
  /** With references resolved at its top and in its items, and with the null of an optional value taken out. */
  schema: JsonObject;
  /** Set when null was taken out. */
  nullable?: boolean;
  description?: string;
  default?: unknown;
  choices?: unknown[];
  /** A short label, such as `integer`, `string[]`, `"a" | "b"` or `any`. */
  type: string;
}

/** A longer list of choices is labelled by its type. */
const MAX_CHOICES_LABEL = 60;

export function parametersOf(schema: JsonObject): Parameter[] {
  const root = upgradeSchema(schema).schema;
  const { fields = new Map(), required } = shapeOf(root);
  const outline = outliner(root);
  return Array.from(fields, ([name, field]) =>
    toParameter(name, required.has(name), outline(fieldSchema({ ...field, open: false }))),
  );
}

export function toParameter(name: string, required: boolean, { schema, nullable }: Outline): Parameter {
  // A description beside a `const` in a union is about that one choice.
  const members = branchesOf(schema).filter((branch) => !('const' in branch));
  const description = [schema, ...members].find((part) => part.description)?.description;
  const choices = choicesOf(schema);
  return {
    name,
    required,
    schema,
    ...(nullable && { nullable }),
    ...(typeof description === 'string' && { description }),
    ...('default' in schema && { default: schema.default }),
    ...(choices && { choices }),
    type: labelsOf(schema, true).join(' | '),
  };
}

function labelsOf(schema: JsonObject, withItems: boolean): string[] {
  const branches = branchesOf(schema);
  const labels = (spellOut: boolean): string[] => [
    ...new Set(branches.flatMap((branch) => branchLabels(branch, spellOut, withItems))),
  ];
  const spelled = labels(true);
  const chosen = spelled.join(' | ').length <= MAX_CHOICES_LABEL ? spelled : labels(false);
  return chosen.length === 0 || chosen.includes('any') ? ['any'] : chosen;
}

function branchLabels(branch: JsonObject, spellOut: boolean, withItems: boolean): string[] {
  const choices = choicesOf(branch);
  if (choices && spellOut) return choices.map((choice) => JSON.stringify(choice));
  if (typeof branch.type !== 'string') return choices?.map(typeOfValue) ?? ['any'];
  if (branch.type !== 'array' || !withItems || !isObject(branch.items) || branch.prefixItems) {
    return [branch.type];
  }
  const items = labelsOf(branch.items, false);
  return [items.length > 1 ? `(${items.join(' | ')})[]` : `${items[0]}[]`];
}

function typeOfValue(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

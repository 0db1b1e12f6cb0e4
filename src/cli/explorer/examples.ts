import type { Tool } from '@modelcontextprotocol/client';
import { isObject, type JsonObject, listOf } from '../../base/json.ts';
import { branchesOf } from '../../schema/outline.ts';
import { type Parameter, parametersOf } from '../../schema/parameters.ts';
import { upgradeSchema } from '../../schema/upgrade.ts';

/** Stands for a string of which the schema says nothing more. */
export const PLACEHOLDER = 'text';

const PLAIN_KEY = /^\w[\w.-]*$/;
const MAX_ITEMS = 3;
/** Enough for a list of objects. A schema may contain itself. */
const MAX_DEPTH = 2;
/** As in "Two-letter state code (e.g. CA, NY)". */
const EXAMPLE_IN_WORDS = /\b(?:such as|e\.g\.|for example)[,:]? +["'`]?([^\s,;"'`)]*\w)/i;
const FORMATS = new Map<unknown, string>([
  ['date', '2030-01-31'],
  ['date-time', '2030-01-31T12:00:00Z'],
  ['email', 'name@example.com'],
  ['uri', 'https://example.com'],
  ['uuid', '00000000-0000-4000-8000-000000000000'],
]);

/** The words of a call with each required argument filled in. */
export function exampleCall(label: string, tool: Tool): string[] {
  const parameters = requiredOf(tool.inputSchema);
  if (parameters.every(({ name }) => PLAIN_KEY.test(name))) return [label, ...parameters.map(exampleWord)];
  return [label, JSON.stringify(exampleObject(tool.inputSchema, 0))];
}

function exampleWord(parameter: Parameter): string {
  const { name, type } = parameter;
  const value = exampleValue(parameter, 0);
  const isTypedBySchema = ['integer', 'number', 'boolean'].includes(type);
  return typeof value === 'string' || isTypedBySchema
    ? `${name}=${value}`
    : `${name}:=${JSON.stringify(value)}`;
}

function exampleValue(
  { schema, choices, description = '', default: fallback }: Parameter,
  depth: number,
): unknown {
  const given = fallback ?? listOf(schema.examples)[0] ?? choices?.[0];
  if (given !== undefined) return given;

  const branch: JsonObject = { $defs: schema.$defs, ...branchesOf(schema)[0] };
  const mentioned = EXAMPLE_IN_WORDS.exec(description)?.[1];
  switch (branch.type) {
    case 'boolean':
      return false;
    case 'integer':
    case 'number':
      return exampleNumber(branch, Number(mentioned) || 1);
    case 'array':
      return exampleArray(branch, depth + 1);
    case 'object':
      return exampleObject(branch, depth + 1);
    default:
      return FORMATS.get(branch.format) ?? mentioned ?? PLACEHOLDER;
  }
}

function exampleNumber(schema: JsonObject, wanted: number): number {
  const bound = (keyword: string): number[] => [schema[keyword]].filter((value) => typeof value === 'number');
  const low = Math.max(...bound('minimum'), ...bound('exclusiveMinimum'));
  const high = Math.min(...bound('maximum'), ...bound('exclusiveMaximum'));
  const fits = (value: number): boolean =>
    value >= low && value <= high && value !== schema.exclusiveMinimum && value !== schema.exclusiveMaximum;
  return (
    [wanted, low, low + 1, high, high - 1, (low + high) / 2].filter(Number.isFinite).find(fits) ?? wanted
  );
}

function exampleArray({ $defs, prefixItems, items, minItems }: JsonObject, depth: number): unknown[] {
  const length = typeof minItems === 'number' ? Math.min(Math.max(minItems, 1), MAX_ITEMS) : 1;
  const schemas = Array.isArray(prefixItems) ? prefixItems : Array.from({ length }, () => items);
  // As the properties of an object, the items are described as parameters are.
  const properties = { ...schemas.filter(isObject) };
  return Object.values(exampleObject({ $defs, properties, required: Object.keys(properties) }, depth));
}

function exampleObject(schema: JsonObject, depth: number): JsonObject {
  if (depth > MAX_DEPTH) return {};
  return Object.fromEntries(requiredOf(schema).map((one) => [one.name, exampleValue(one, depth)]));
}

/** Each takes the definitions along, since its own parts may refer to them. */
function requiredOf(schema: JsonObject): Parameter[] {
  const { $defs = {} } = upgradeSchema(schema).schema;
  return parametersOf(schema)
    .filter(({ required }) => required)
    .map((one) => ({ ...one, schema: { ...one.schema, $defs } }));
}

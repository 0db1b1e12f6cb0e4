import { fingerprint, isObject, type JsonObject, listOf } from '../../base/json.ts';
import type { Branch, JsonType } from './branches.ts';

/** The values that one place in a schema accepts, such as a parameter or the items of an array. */
export interface ValueSet {
  /** A value must match all of these. */
  schemas: unknown[];
  variants: Variant[];
  /** Its unions could not be written out, so `variants` allow more than the schemas do. */
  isTooComplex: boolean;
  /** Returns `undefined` if Ajv can't tell in time. */
  accepts(value: unknown): boolean | undefined;
  source: Source;
}

/** The schema that value sets are read from. */
export interface Source {
  root: JsonObject;
  valuesOf(schemas: unknown[]): ValueSet;
  /** Whether the text matches the pattern, with a limit on the time that it may take. */
  matches(pattern: string, text: string): boolean;
}

/** The values of one type that match one branch. */
export interface Variant extends Omit<Branch, 'types'> {
  type: JsonType;
  /** All its values by their fingerprints, if it lists them. Booleans and null are always listed. */
  choices?: Map<string, unknown>;
  source: Source;
}

const CONDITIONS = ['if', 'dependentRequired', 'dependentSchemas', 'contains', 'propertyNames'];

/** The keywords that can refuse a value of each type, apart from `enum`, `const` and the conditions. */
const LIMITS: Record<JsonType, string[]> = {
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  number: ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'format'],
  array: ['items', 'prefixItems', 'minItems', 'maxItems', 'uniqueItems'],
  object: [
    'properties',
    'patternProperties',
    'additionalProperties',
    'required',
    'minProperties',
    'maxProperties',
  ],
  boolean: [],
  null: [],
};

export function typeOf(value: unknown): JsonType {
  if (Array.isArray(value)) return 'array';
  if (isObject(value)) return 'object';
  if (typeof value === 'string') return 'string';
  if (typeof value === 'number') return 'number';
  return value === null ? 'null' : 'boolean';
}

export function toVariant({ parts, excluded, opaque }: Branch, type: JsonType, source: Source): Variant {
  const lists = parts.flatMap((part) => [
    ...('const' in part ? [[part.const]] : []),
    ...('enum' in part ? [listOf(part.enum)] : []),
  ]);
  if (type === 'boolean' || type === 'null') lists.push([true, false, null]);
  const variant: Variant = { type, parts, excluded, opaque, source };
  const [first, ...others] = lists;
  if (!first) return variant;

  const allowed = others.map((list) => new Set(list.map(fingerprint)));
  const choices = first
    .filter((value) => hasTypeOf(variant, value))
    .map((value): [string, unknown] => [fingerprint(value), value])
    .filter(([text]) => allowed.every((set) => set.has(text)));
  return { ...variant, choices: new Map(choices) };
}

/** The values that the variant's parts give a keyword. */
export function valuesAt({ parts }: Variant, keyword: string): unknown[] {
  return parts.filter((part) => keyword in part).map((part) => part[keyword]);
}

export function isInteger({ parts }: Variant): boolean {
  return parts.some(({ type, multipleOf }) => {
    const types = listOf(type);
    return (types.includes('integer') && !types.includes('number')) || Number.isInteger(multipleOf);
  });
}

export function hasTypeOf(variant: Variant, value: unknown): boolean {
  if (typeOf(value) !== variant.type) return false;
  return variant.type !== 'number' || Number.isInteger(value) || !isInteger(variant);
}

export function limitsType(part: JsonObject, type: JsonType): boolean {
  return [...LIMITS[type], ...CONDITIONS].some((keyword) => keyword in part);
}

/** Whether its type and its choices are all that it asks of a value. */
export function isPlain({ type, parts, excluded, opaque }: Variant): boolean {
  return excluded.length + opaque.length === 0 && !parts.some((part) => limitsType(part, type));
}

export function isWholeType(variant: Variant): boolean {
  if (!isPlain(variant)) return false;
  if (variant.type === 'boolean') return variant.choices?.size === 2;
  if (variant.type === 'null') return true;
  return !variant.choices && !(variant.type === 'number' && isInteger(variant));
}

/** Whether it may refuse a value that is within its bounds, so that only Ajv can say what it accepts. */
export function hasHiddenLimits({ parts, excluded, opaque }: Variant): boolean {
  const keywords = ['pattern', 'format', 'multipleOf', ...CONDITIONS];
  return excluded.length + opaque.length > 0 || parts.some((part) => keywords.some((name) => name in part));
}

/** Keeps what is worked out about each variant. */
export function perVariant<Result>(compute: (variant: Variant) => Result): (variant: Variant) => Result {
  const known = new WeakMap<Variant, Result>();
  return (variant) => {
    const result = known.get(variant) ?? compute(variant);
    known.set(variant, result);
    return result;
  };
}

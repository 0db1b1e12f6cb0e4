import { isObject, type JsonObject, listOf } from '../../base/json.ts';
import { targetOf } from '../refs.ts';

export const JSON_TYPES = ['string', 'number', 'boolean', 'object', 'array', 'null'] as const;
export type JsonType = (typeof JSON_TYPES)[number];

/** One way to match a schema, with a choice made at each `anyOf` and `oneOf`. */
export interface Branch {
  types: readonly JsonType[];
  /** The value matches the keywords of each of these. The outermost comes first. */
  parts: JsonObject[];
  /** It matches none of these: the schema of each `not`, and the other choices of each `oneOf`. */
  excluded: unknown[];
  /** The parts with an `unevaluatedProperties` or `unevaluatedItems` whose reach depends on the value. */
  opaque: JsonObject[];
}

const MAX_BRANCHES = 2000;
const MAX_LEVELS = 100;

const ANYTHING: Branch = { types: JSON_TYPES, parts: [], excluded: [], opaque: [] };

class TooComplex extends Error {}

/** Writes out the `$ref`s, `allOf`s and unions at the top of the subschemas of one upgraded schema. */
export class Expander {
  readonly #root: JsonObject;
  readonly #known = new Map<JsonObject, Branch[]>();

  constructor(root: JsonObject) {
    this.#root = root;
  }

  /** The ways to match all the schemas. Returns `undefined` if there are too many, or if they never end. */
  branchesOf(schemas: unknown[]): Branch[] | undefined {
    try {
      return schemas.map((schema) => this.#expand(schema, 0)).reduce(combine, [ANYTHING]);
    } catch (error) {
      if (error instanceof TooComplex) return undefined;
      throw error;
    }
  }

  #expand(schema: unknown, level: number): Branch[] {
    if (!isObject(schema)) return schema === false ? [] : [ANYTHING];
    if (level > MAX_LEVELS) throw new TooComplex();
    const branches = this.#known.get(schema) ?? this.#expandObject(schema, level);
    this.#known.set(schema, branches);
    return branches;
  }

  #expandObject(schema: JsonObject, level: number): Branch[] {
    const expand = (child: unknown): Branch[] => this.#expand(child, level + 1);
    const own = { ...ANYTHING, types: typesOf(schema), parts: [schema], excluded: listOf(schema.not) };
    const factors = [targetOf(schema, this.#root), ...listOf(schema.allOf)].map(expand);
    if (schema.anyOf) factors.push(listOf(schema.anyOf).flatMap(expand));
    if (schema.oneOf) {
      const choices = listOf(schema.oneOf);
      if (choices.length > MAX_BRANCHES) throw new TooComplex();
      const without = (index: number): Branch[] => [{ ...ANYTHING, excluded: choices.toSpliced(index, 1) }];
      factors.push(choices.flatMap((choice, index) => combine(expand(choice), without(index))));
    }
    return factors.reduce(combine, [own]).map((branch) => withUnevaluated(branch, schema));
  }
}

function typesOf({ type, nullable }: JsonObject): readonly JsonType[] {
  if (type === undefined) return JSON_TYPES;
  const names = listOf(type).map((name) => (name === 'integer' ? 'number' : name));
  return JSON_TYPES.filter((name) => names.includes(name) || (name === 'null' && nullable === true));
}

function combine(left: Branch[], right: Branch[]): Branch[] {
  if (left.length * right.length > MAX_BRANCHES) throw new TooComplex();
  const both = <Item>(a: Item[], b: Item[]): Item[] => {
    if (a.length === 0) return b;
    return b.length === 0 ? a : [...new Set([...a, ...b])];
  };
  return left.flatMap((a) =>
    right
      .map((b) => ({
        types: a.types.filter((type) => b.types.includes(type)),
        parts: both(a.parts, b.parts),
        excluded: both(a.excluded, b.excluded),
        opaque: both(a.opaque, b.opaque),
      }))
      .filter(({ types }) => types.length > 0),
  );
}

/** Where the same keys are evaluated for every value, `unevaluatedProperties` is `additionalProperties`. */
function withUnevaluated(branch: Branch, schema: JsonObject): Branch {
  const { unevaluatedProperties, unevaluatedItems } = schema;
  if (unevaluatedProperties === undefined && unevaluatedItems === undefined) return branch;
  const { parts } = branch;
  if (
    unevaluatedItems !== undefined ||
    parts.some((part) => part.anyOf || 'if' in part || part.dependentSchemas)
  ) {
    return { ...branch, opaque: [...branch.opaque, schema] };
  }
  const evaluatesAll = (part: JsonObject): boolean =>
    'additionalProperties' in part || (part !== schema && 'unevaluatedProperties' in part);
  if (parts.some(evaluatesAll)) return branch;
  const evaluated = (keyword: string): JsonObject =>
    Object.fromEntries(parts.flatMap((part) => Object.keys(part[keyword] ?? {})).map((key) => [key, true]));
  const equivalent = {
    properties: evaluated('properties'),
    patternProperties: evaluated('patternProperties'),
    additionalProperties: unevaluatedProperties,
  };
  return { ...branch, parts: [...parts, equivalent] };
}

import { Ajv2020, type FuncKeywordDefinition } from 'ajv/dist/2020.js';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { fingerprint, type JsonObject } from '../base/json.ts';
import { KEYWORDS, subschemasOf, toRegExp } from './keywords.ts';
import { pointerOf, refTo } from './refs.ts';

export const SCHEMA_KEY = 'schema';

/** An Ajv that holds one upgraded schema, under `SCHEMA_KEY`. Every draft is 2020-12 by now. */
export function createAjv(root: JsonObject, validateFormats = true): Ajv2020 {
  const ajv = new Ajv2020({
    strict: false,
    logger: false,
    meta: false,
    validateSchema: false,
    ownProperties: true,
    inlineRefs: false,
    // In binary, 0.07 is not quite a multiple of 0.01.
    multipleOfPrecision: 6,
    formats: fullFormats,
    validateFormats,
    code: {
      optimize: false,
      regExp: Object.assign((pattern: string) => toRegExp(pattern), { code: 'toRegExp' }),
    },
  });
  // Ajv's record of which keys were evaluated can throw beside `if`, so it is kept only where it is read.
  ajv.opts.unevaluated = [...subschemasOf(root).keys()].some(
    (node) => 'unevaluatedProperties' in node || 'unevaluatedItems' in node,
  );
  for (const definition of COMPARISONS) ajv.removeKeyword(definition.keyword).addKeyword(definition);
  return ajv.addSchema(forAjv(root), SCHEMA_KEY);
}

/** A copy with none of the words that mean something to Ajv alone, such as `$async` and `id`. */
function forAjv(root: JsonObject): JsonObject {
  const copy = structuredClone(root);
  delete copy.$id;
  for (const node of subschemasOf(copy).keys()) {
    for (const name of Object.keys(node)) {
      // OpenAPI's `nullable` stays, since the servers that write it do send null.
      const isNullable = name === 'nullable' && node.nullable === true && 'type' in node;
      if (!KEYWORDS.has(name) && !isNullable) delete node[name];
    }
    const pointer = pointerOf(node);
    if (pointer !== undefined) node.$ref = refTo(pointer);
    // Ajv skips a property of this name, but not a pattern that matches it.
    const proto = Object.getOwnPropertyDescriptor(node.properties ?? {}, '__proto__');
    if (proto) node.patternProperties = { ...Object(node.patternProperties), '^(?:__proto__)$': proto.value };
  }
  return copy;
}

function isAmong(values: unknown[]): (value: unknown) => boolean {
  const scalars = new Set(values);
  const fingerprints = new Set(values.map(fingerprint));
  return (value) => (typeof value === 'object' ? fingerprints.has(fingerprint(value)) : scalars.has(value));
}

/** Ajv's own versions throw on data with a key named `valueOf`, and compare every pair of items. */
const COMPARISONS: (FuncKeywordDefinition & { keyword: string })[] = [
  {
    keyword: 'const',
    errors: false,
    compile: (constant: unknown) => isAmong([constant]),
    error: { message: ({ schema }) => `must be ${JSON.stringify(schema)}` },
  },
  {
    keyword: 'enum',
    errors: false,
    compile: isAmong,
    error: { message: ({ schema }) => `must be one of ${JSON.stringify(schema)}` },
  },
  {
    keyword: 'uniqueItems',
    type: 'array',
    errors: false,
    compile: (unique: boolean) => (items: unknown[]) =>
      !unique || new Set(items.map(fingerprint)).size === items.length,
    error: { message: 'must not have the same item twice' },
  },
];

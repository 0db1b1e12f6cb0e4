// Small alphabets, so that generated values often match generated schemas.
import fc from 'fast-check';
import { KEYWORDS } from '../../src/schema/keywords.ts';

export const DRAFT_07 = 'http://json-schema.org/draft-07/schema#';

const key = fc.constantFrom('a', 'b', 'c d', 'é/~%');
const scalar = fc.constantFrom(0, 1, 2.5, '', 'a', 'bb', true, null);
const mapOf = (value, keys = key) => fc.dictionary(keys, value, { maxKeys: 3, noNullPrototype: true });
const some = (keywords, maxLength) =>
  fc
    .array(fc.oneof(...keywords.map((model) => fc.record(model))), { maxLength })
    .map((parts) => Object.assign({}, ...parts));
const asJson = (value) => JSON.parse(JSON.stringify(value));

const nestedValue = (depth) =>
  depth === 0
    ? scalar
    : fc.oneof(scalar, fc.array(nestedValue(depth - 1), { maxLength: 3 }), mapOf(nestedValue(depth - 1)));

export const anyInput = mapOf(nestedValue(2));

function subschema(depth, draft07) {
  const names = fc.uniqueArray(key, { maxLength: 2 });
  const targets = ['#', '#/definitions/x', '#/definitions/y', '#/properties/a', '#/properties/c%20d'];
  const ref = { $ref: fc.constantFrom(...targets, '#/anyOf/0', '#/definitions/x/items/0') };
  const leaves = [
    { type: fc.constantFrom('object', 'string', 'number', 'array', ['object', 'null']) },
    { enum: fc.uniqueArray(scalar, { minLength: 1, maxLength: 4 }) },
    { minimum: fc.constant(1) },
    { required: names },
    { additionalProperties: fc.boolean() },
    { maxProperties: fc.constant(2) },
  ];
  if (depth === 0) return fc.oneof(some(leaves, 2), fc.record(ref));
  const child = fc.oneof({ weight: 6, arbitrary: subschema(depth - 1, draft07) }, fc.boolean());
  const list = fc.array(child, { minLength: 1, maxLength: 3 });
  const applicators = [
    { properties: mapOf(child) },
    { properties: mapOf(child), additionalProperties: child },
    { properties: mapOf(child), additionalProperties: fc.constant(false) },
    { patternProperties: mapOf(child, fc.constantFrom('^c', 'b')) },
    { propertyNames: fc.record({ maxLength: fc.constantFrom(1, 3) }) },
    { allOf: list },
    { anyOf: list },
    { oneOf: list },
    { not: child },
    Object.fromEntries(['if', 'then', 'else'].map((name) => [name, child])),
    draft07 ? { items: list, additionalItems: child } : { prefixItems: list, items: child },
    draft07 ? { dependencies: mapOf(fc.oneof(child, names)) } : { dependentSchemas: mapOf(child) },
  ];
  return some([...leaves, ...applicators, ...(draft07 ? [] : [ref])], 3);
}

/** Draft-07 or 2020-12, with well-formed keywords. Some of its references lead nowhere. */
export const wellFormedSchema = fc
  .boolean()
  .chain((draft07) =>
    fc
      .tuple(subschema(2, draft07), subschema(1, draft07), subschema(1, draft07))
      .map(([root, x, y]) =>
        asJson({ ...(draft07 && { $schema: DRAFT_07 }), ...root, definitions: { x, y } }),
      ),
  );

export const oddName = fc.oneof(
  fc.constantFrom(
    'a',
    'a.b',
    'a_b',
    'a/b',
    '__proto__',
    'constructor',
    '天气',
    '\ud800',
    '\ud801',
    'x'.repeat(130),
  ),
  fc.string({ unit: 'binary', minLength: 1 }),
);

const keyword = fc.oneof(
  fc.constantFrom(...KEYWORDS.keys()),
  fc.constantFrom('properties', 'anyOf', 'items', '$ref', '$defs', 'required'),
  fc.constantFrom(
    'id',
    'dependencies',
    'additionalItems',
    '$recursiveRef',
    '$recursiveAnchor',
    '$dynamicRef',
  ),
  fc.constantFrom('$vocabulary', '$async', 'nullable', 'toString', 'valueOf', ''),
  oddName,
);
const junkText = fc.constantFrom('object', '#', '#/$defs/a', '#/properties', '#/a', '#a', '%', '(', DRAFT_07);

function junk(depth) {
  const leaf = fc.oneof(scalar, junkText, oddName, fc.constantFrom(-1, false));
  if (depth === 0) return leaf;
  return fc.oneof(leaf, fc.array(junk(depth - 1), { maxLength: 3 }), junkObject(depth), junkObject(depth));
}

function junkObject(depth) {
  return fc.array(fc.tuple(keyword, junk(depth - 1)), { maxLength: 5 }).map(Object.fromEntries);
}

/** Keywords with values of any kind. */
export const anySchema = fc.oneof(junkObject(4), junkObject(4), wellFormedSchema);

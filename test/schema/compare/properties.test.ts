// Random schemas, each with one or two parts replaced, judged by Ajv on values that are made without our code.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changesOf, stockValidator, worstOf } from './harness.ts';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 150);
const SCALARS = [-1, 0, 1, 2, 2.5, 3, 4, 6, '', 'a', 'b', 'ab', 'abc', '1', true, false, null];
const KEYS = ['a', 'b', 'c'];

const some = (model) => fc.record(model, { requiredKeys: ['type'], noNullPrototype: true });
const rarely = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const size = rarely(fc.integer({ min: 0, max: 3 }));
const keys = fc.subarray(KEYS);
const constants = fc.subarray(SCALARS, { minLength: 1, maxLength: 3 });
const leaf = fc.oneof(
  some({
    type: fc.constantFrom('number', 'integer'),
    minimum: size,
    exclusiveMaximum: size,
    multipleOf: rarely(fc.constantFrom(2, 3)),
  }),
  some({
    type: fc.constant('string'),
    minLength: size,
    maxLength: size,
    pattern: rarely(fc.constantFrom('^a', 'b')),
  }),
  some({ type: fc.subarray(['string', 'number', 'boolean', 'null', 'object'], { minLength: 1 }) }),
  fc.record({ enum: constants }),
  fc.constantFrom({}, { $ref: '#' }),
);

function objectOf(child) {
  const properties = fc.dictionary(fc.constantFrom(...KEYS), child, { minKeys: 1, noNullPrototype: true });
  const rule = fc.oneof(
    { weight: 6, arbitrary: fc.constant({}) },
    fc.record({ additionalProperties: fc.oneof(fc.constant(false), leaf) }),
    fc.record({ patternProperties: fc.record({ '^[cd]': leaf }) }),
    fc.record({ dependentRequired: fc.record({ a: keys }) }),
    fc.record({ maxProperties: size, minProperties: size }),
    fc.record({ not: fc.record({ required: keys }) }),
    fc.record({ oneOf: fc.array(fc.record({ required: keys }), { minLength: 1, maxLength: 2 }) }),
    fc.record(
      Object.fromEntries(['if', 'then', 'else'].map((name) => [name, fc.record({ required: keys })])),
    ),
  );
  return fc.tuple(properties, keys, rule).map(([properties, required, rule]) => ({
    type: 'object',
    properties,
    required: required.filter((key) => key in properties).slice(1),
    ...rule,
  }));
}

function schema(depth) {
  if (depth === 0) return leaf;
  const child = schema(depth - 1);
  const children = fc.array(child, { minLength: 1, maxLength: 3 });
  return fc.oneof(
    leaf,
    objectOf(child),
    some({
      type: fc.constant('array'),
      items: child,
      prefixItems: rarely(children),
      minItems: size,
      maxItems: size,
      uniqueItems: fc.boolean(),
    }),
    fc.record({ anyOf: children }),
    fc.record({ oneOf: fc.array(leaf, { minLength: 1, maxLength: 2 }) }),
    fc.record({ allOf: fc.tuple(child, leaf) }),
  );
}

/** Every object and array in a schema, each of which an edit may change. */
const nodesOf = (value) =>
  typeof value === 'object' && value ? [value, ...Object.values(value).flatMap(nodesOf)] : [];
const isSchemaObject = (node) =>
  !Array.isArray(node) && ['type', 'enum', 'anyOf', 'oneOf', 'allOf'].some((key) => key in node);

/** Takes one keyword of one subschema away, or gives it a keyword of another random schema. */
function edit(root, [at, which, donor, isRemoval]) {
  const nodes = nodesOf(root).filter(isSchemaObject);
  const node = nodes[at % nodes.length];
  const source = isRemoval ? node : donor;
  const keyword = Object.keys(source)[which % Object.keys(source).length];
  if (node === root && (keyword === 'type' || keyword === '$ref' || /Of$/.test(keyword))) return root;
  if (keyword === 'properties' && node.properties && !isRemoval)
    node.properties = { ...donor.properties, ...node.properties };
  else if (isRemoval) delete node[keyword];
  else if (keyword) node[keyword] = donor[keyword];
  return root;
}

const copy = (value) => JSON.parse(JSON.stringify(value));
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(), schema(1), fc.boolean()), { minLength: 1, maxLength: 2 });
const pairs = fc
  .tuple(objectOf(schema(2)), edits)
  .map(([root, changes]) => [copy(root), copy(changes).reduce(edit, copy(root))]);

/** A value in the shape of the schema, with scalars drawn at random. `pick` chooses from a list. */
function valueFor(node, root, pick, depth = 0) {
  const inner = (child) => valueFor(child ?? {}, root, pick, depth + 1);
  if (depth > 5) return pick(SCALARS);
  if (node.$ref) return inner(root);
  if (node.anyOf || node.allOf) return inner(pick(node.anyOf ?? node.allOf));
  if (node.type === 'array') {
    return Array.from({ length: pick([0, 1, 2, 3]) }, (_, index) =>
      inner(node.prefixItems?.[index] ?? node.items),
    );
  }
  if (node.type !== 'object') {
    const ofType = SCALARS.filter(
      (value) => typeof value === (node.type === 'integer' ? 'number' : node.type),
    );
    return pick(node.enum ?? (ofType.length > 0 ? ofType : [...SCALARS, {}, { a: 1 }, [], ['a']]));
  }
  const others = node.additionalProperties ? ['c', 'd'] : [];
  const sent = [...Object.keys(node.properties ?? {}), ...others].filter(
    (key) => node.required?.includes(key) || pick([0, 1]),
  );
  return Object.fromEntries(
    sent.map((key) => [key, inner(node.properties?.[key] ?? node.additionalProperties)]),
  );
}

/** The schema, refusing the keys that it merely lets through. No caller is taken to send those. */
function declaredOnly(root) {
  const strict = copy(root);
  for (const node of nodesOf(strict).filter((one) => one.type === 'object' && one.properties)) {
    const takesAny = node.additionalProperties && Object.keys(node.additionalProperties).length === 0;
    if (node.additionalProperties === undefined || takesAny) node.additionalProperties = false;
  }
  return strict;
}

test('what is called safe refuses no call of declared parameters, and each example is a proof', {
  timeout: RUNS * 400,
}, () => {
  const seen = { safe: 0, values: 0, examples: 0 };
  const holds = ([before, after], seed) => {
    const changes = changesOf('inputSchema', before, after);
    if (JSON.stringify(before) === JSON.stringify(after)) return;
    const [old, now] = [before, after].map(stockValidator);
    for (const example of changes.map((change) => change.findExample?.()).filter(Boolean)) {
      expect([old(example), now(example)], JSON.stringify(example)).toEqual([true, false]);
      seen.examples++;
    }
    if (!['safe', 'none'].includes(worstOf(changes))) return;

    seen.safe++;
    let state = seed;
    const pick = (list) => {
      state = (state * 48271) % 2147483647;
      return list[state % list.length];
    };
    const isDeclared = stockValidator(declaredOnly(before));
    const calls = Array.from({ length: 200 }, () => valueFor(before, before, pick)).filter(
      (call) => old(call) && isDeclared(call),
    );
    seen.values += calls.length;
    expect(calls.filter((call) => !now(call)).slice(0, 1)).toEqual([]);
  };

  fc.assert(fc.property(pairs, fc.integer({ min: 1, max: 2 ** 30 }), holds), {
    seed: 1,
    numRuns: RUNS,
    endOnFailure: true,
  });

  expect(seen.safe).toBeGreaterThan(RUNS / 5);
  expect(seen.values).toBeGreaterThan(RUNS * 10);
  expect(seen.examples).toBeGreaterThan(RUNS / 10);
});

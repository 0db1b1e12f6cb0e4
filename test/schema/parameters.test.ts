import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { SchemaNode } from '../../src/schema/node.ts';
import { parametersOf } from '../../src/schema/parameters.ts';
import { anySchema } from '../support/arbitrary-schemas.ts';

const string = { type: 'string' };
const $defs = { Unit: { type: 'string', enum: ['c', 'f'], description: 'A unit' } };
const unit = { $ref: '#/$defs/Unit' };
const only = (schema) => parametersOf({ properties: { p: schema }, $defs })[0];

describe('parametersOf', () => {
  it.each([
    [string, 'string'],
    [{ type: ['integer', 'null'] }, 'integer'],
    [{ anyOf: [string, { type: 'number' }, { type: 'null' }] }, 'string | number'],
    [{ type: 'array', items: string }, 'string[]'],
    [{ type: 'array', items: unit }, '("c" | "f")[]'],
    [{ type: 'array' }, 'array'],
    [{ allOf: [unit] }, '"c" | "f"'],
    [{ oneOf: [{ const: 1, title: 'One' }, { const: 2 }] }, '1 | 2'],
    [{ enum: Array.from({ length: 30 }, (_, index) => `v${index}`) }, 'string'],
    [{ properties: {} }, 'object'],
    [{}, 'any'],
    [true, 'any'],
  ])('labels %j as %s', (schema, label) => expect(only(schema).type).toBe(label));

  it('unwraps an optional reference, and prefers the nearer description', () => {
    expect(only({ anyOf: [unit, { type: 'null' }], default: null, description: 'Mine' })).toEqual({
      name: 'p',
      required: false,
      nullable: true,
      schema: { type: 'string', enum: ['c', 'f'], default: null, description: 'Mine' },
      description: 'Mine',
      default: null,
      choices: ['c', 'f'],
      type: '"c" | "f"',
    });
  });

  it('merges the branches of a root, requiring what all of them do', () => {
    const branch = (kind, name) => ({
      properties: { kind: { const: kind }, [name]: string },
      required: ['kind', name],
    });
    expect(parametersOf({ oneOf: [branch('a', 'x'), branch('b', 'y')] })).toMatchObject([
      { name: 'kind', required: true, choices: ['a', 'b'] },
      { name: 'x', required: false, type: 'string' },
      { name: 'y', required: false, type: 'string' },
    ]);
  });

  it('gets through references that double at each step, chain on, or recurse', () => {
    const next = (index) => ({ $ref: `#/$defs/${index + 1}` });
    const chain = Array.from({ length: 5000 }, (_, index) => ({ anyOf: [next(index), next(index)] }));
    const list = { type: 'array', items: { $ref: '#/properties/list' } };
    const schema = {
      $defs: { ...chain, 5000: string },
      allOf: [next(-1)],
      properties: { deep: next(-1), list },
    };
    expect(parametersOf(schema).map(({ type }) => type)).toEqual(['any', 'array[]']);
  });

  it('labels the parameters of any schema', () => {
    const labelled = (schema) => parametersOf(schema).every(({ type }) => type !== '');
    fc.assert(fc.property(anySchema, labelled), { seed: 1, numRuns: 200 });
  });
});

describe('unknownKeys', () => {
  const properties = { a: string };
  it.each([
    [{ properties }, ['b', 'constructor']],
    [{ properties: {} }, ['a', 'b', 'constructor']],
    [{ type: 'object' }, []],
    [{ properties, additionalProperties: true }, []],
    [{ properties, additionalProperties: {} }, []],
    [{ properties, patternProperties: { '^b': {} } }, []],
    [{ anyOf: [{ properties }, { properties: { b: string } }] }, ['constructor']],
    [{ $ref: '#/$defs/x', $defs: { x: { properties } } }, ['b', 'constructor']],
    [{ properties, if: { required: ['a'] }, else: { properties: { b: string } } }, ['constructor']],
  ])('%j lacks %j', (schema, unknown) =>
    expect(SchemaNode.of(schema).unknownKeys(['a', 'b', 'constructor'])).toEqual(unknown),
  );
});

import { describe, expect, it } from 'vitest';
import { upgradeSchema } from '../../src/schema/upgrade.ts';
import { DRAFT_07 } from '../support/arbitrary-schemas.ts';

const string = { type: 'string' };
const faultsOf = (schema) => upgradeSchema(schema).faults.map(({ rule, path }) => `${rule} ${path}`);

describe('old drafts', () => {
  it.each([
    [{ items: [string], additionalItems: false }, { prefixItems: [string], items: false }, '/items'],
    [{ items: [], additionalItems: string }, { items: string }, '/items'],
    [{ minimum: 1, exclusiveMinimum: true }, { exclusiveMinimum: 1 }, '/exclusiveMinimum'],
    [{ maximum: 1, exclusiveMaximum: false }, { maximum: 1 }, '/exclusiveMaximum'],
    [
      { properties: { a: { required: true } } },
      { properties: { a: {} }, required: ['a'] },
      '/properties/a/required',
    ],
    [{ $id: '#name' }, {}, '/$id'],
    [
      { $recursiveAnchor: true, items: { $recursiveRef: '#' } },
      { items: { $ref: '#' } },
      '/$recursiveAnchor',
    ],
  ])('rewrites %j below the root', (old, modern, path) => {
    const schema = { properties: { p: { anyOf: [old] } } };
    expect(upgradeSchema(schema).schema).toEqual({ properties: { p: { anyOf: [modern] } } });
    expect(faultsOf(schema)).toEqual([`schema-dialect /properties/p/anyOf/0${path}`]);
  });

  it('says nothing of what 2020-12 only spells differently', () => {
    const schema = { $schema: DRAFT_07, definitions: { s: string }, dependencies: { a: ['b'], c: string } };
    expect(upgradeSchema(schema)).toMatchObject({ faults: [] });
    expect(upgradeSchema(schema).schema).toEqual({
      definitions: { s: string },
      dependentRequired: { a: ['b'] },
      dependentSchemas: { c: string },
    });
  });

  it('does not start to enforce what draft-07 ignores', () => {
    const items = { $ref: '#', description: 'Kept', maxItems: 1 };
    expect(upgradeSchema({ $schema: DRAFT_07, items, unevaluatedItems: false }).schema).toEqual({
      items: { $ref: '#', description: 'Kept' },
    });
  });

  it('leaves data that looks like a schema alone', () => {
    const schema = { default: { items: [1], $ref: 'x' }, properties: { items: string, required: string } };
    expect(upgradeSchema(schema).schema).toEqual(schema);
  });
});

describe('references', () => {
  it('follow a keyword that moved', () => {
    const { schema } = upgradeSchema({
      items: [string, { $ref: '#/additionalItems' }],
      additionalItems: { $ref: '#/items/0' },
    });
    expect(schema).toEqual({
      prefixItems: [string, { $ref: '#/items' }],
      items: { $ref: '#/prefixItems/0' },
    });
  });

  it('by $id, anchor or URL become pointers', () => {
    const refs = ['#word', 'inner.json', 'https://example.com/root.json#/$defs/a'];
    const { schema, faults } = upgradeSchema({
      $id: 'https://example.com/root.json',
      $defs: { a: { $anchor: 'word' }, b: { $id: 'inner.json', items: { $ref: '#' } } },
      prefixItems: refs.map(($ref) => ({ $ref })),
    });
    expect(faults).toEqual([]);
    expect(schema.prefixItems.map(({ $ref }) => $ref)).toEqual(['#/$defs/a', '#/$defs/b', '#/$defs/a']);
    expect(schema.$defs.b).toEqual({ items: { $ref: '#/$defs/b' } });
  });

  it("bring their targets out of OpenAPI's components", () => {
    const { schema } = upgradeSchema({
      items: { $ref: '#/components/Pet' },
      components: { Pet: { items: [string] } },
    });
    expect(schema).toEqual({
      items: { $ref: '#/$defs/components.Pet' },
      $defs: { 'components.Pet': { prefixItems: [string] } },
    });
  });

  it.each([
    ['#/$defs/none', 'points at nothing'],
    ['#/constructor', 'points at nothing'],
    ['#/__proto__', 'points at nothing'],
    ['other.json', 'is outside this schema'],
    ['#/items', 'only leads back to itself'],
  ])('are dropped when broken: %s', ($ref, reason) => {
    const { schema, faults } = upgradeSchema({ items: { $ref } });
    expect(schema).toEqual({ items: {} });
    expect(faults).toMatchObject([{ path: '/items/$ref', message: expect.stringContaining(reason) }]);
  });
});

describe('invalid keywords', () => {
  it.each([
    [{ type: 'str' }, {}, '/type'],
    [{ description: null }, {}, '/description'],
    [{ properties: [] }, {}, '/properties'],
    [{ properties: { a: 'string' } }, { properties: { a: {} } }, '/properties/a'],
    [{ required: ['a', 'a'] }, { required: ['a'] }, '/required'],
    [{ pattern: '(?P<n>x)' }, {}, '/pattern'],
    [{ patternProperties: { '(': {} }, additionalProperties: false }, {}, '/patternProperties'],
    [JSON.parse('{"maximum": 1e999}'), {}, '/maximum'],
  ])('drops %j', (schema, rest, path) => {
    expect(upgradeSchema(schema).schema).toEqual(rest);
    expect(faultsOf(schema)).toEqual([`schema-invalid ${path}`]);
  });

  it('does not let a dropped constraint narrow oneOf or not', () => {
    const schema = { oneOf: [{ $ref: 'a.json' }, { $ref: 'b.json' }], not: { $ref: 'c.json' } };
    expect(upgradeSchema(schema).schema).toEqual({ anyOf: [{}, {}] });
    expect(faultsOf(schema)).toHaveLength(3);
  });
});

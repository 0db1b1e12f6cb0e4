import fc from 'fast-check';
import { expect, it } from 'vitest';
import { aliasesFor, nameFinding } from '../../src/claude/tool-names.ts';
import { oddName } from '../support/arbitrary-schemas.ts';

const of = (...names) => aliasesFor(names.map((name) => ({ server: 's', name })));

it('keeps a legal name, and spells the others readably', () => {
  expect(of('get-x', '__proto__', 'files/read.all', 'météo')).toEqual([
    'get-x',
    '__proto__',
    'files_read_all',
    'meteo',
  ]);
});

it('never takes a legal name from its owner', () => {
  expect(of('a.b', 'a_b')).toEqual([expect.stringMatching(/^a_b_[0-9a-f]{6}$/), 'a_b']);
  const [, hashed] = of('a_b', 'a.b');
  expect(new Set(of('a_b', 'a.b', hashed)).size).toBe(3);
});

it('gives a plain spelling that two tools want to neither of them', () => {
  const hashed = expect.stringMatching(/^a_b_[0-9a-f]{6}$/);
  expect(of('a.b')).toEqual(['a_b']);
  expect(of('a.b', 'a/b')).toEqual([hashed, hashed]);
});

it('prefixes a shared name with its server', () => {
  const tools = ['github', 'my docs'].map((server) => ({ server, name: 'search' }));
  expect(aliasesFor([...tools, { server: 'github', name: 'fork' }])).toEqual([
    'github_search',
    'my_docs_search',
    'fork',
  ]);
});

it('tells apart two servers of one name', () => {
  expect(new Set(of('x', 'x', 'x')).size).toBe(3);
});

it('gives legal, unique aliases that depend on neither order nor an unrelated tool', () => {
  const lists = fc.uniqueArray(fc.record({ server: oddName, name: oddName }), {
    selector: ({ server, name }) => JSON.stringify([server, name]),
  });
  const property = fc.property(lists, (tools) => {
    const aliases = aliasesFor(tools);
    for (const alias of aliases) expect(alias).toMatch(/^[a-zA-Z0-9_-]{1,64}$/);
    expect(new Set(aliases).size).toBe(tools.length);
    expect(aliasesFor(tools.toReversed()).toReversed()).toEqual(aliases);
    expect(aliasesFor([{ server: 'other', name: 'not.related' }, ...tools]).slice(1)).toEqual(aliases);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('finds fault only with a name that the API refuses', () => {
  expect(nameFinding('x'.repeat(128))).toBeUndefined();
  expect(nameFinding('x'.repeat(129))?.message).toContain('128');
  expect(nameFinding('a.b')).toMatchObject({ rule: 'tool-name', tool: 'a.b', path: '/name' });
  expect(nameFinding('a\n')).toBeDefined();
});

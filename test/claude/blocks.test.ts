import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toBlocks } from '../../src/claude/blocks.ts';
import { wellFormedJson } from '../../src/claude/unicode.ts';

test('a cut keeps whole characters from the start, and counts the rest', () => {
  const texts = fc.array(fc.string({ unit: fc.constantFrom('a', 'b', '😀'), maxLength: 5 }), {
    maxLength: 4,
  });
  const property = fc.property(texts, fc.nat(12), (all, limit) => {
    const { blocks } = toBlocks(
      all.map((text) => ({ kind: 'text', text })),
      limit,
    );
    const [, kept, leftOut = 0] = /^([^[]*)(?:\[Cut short: (\d+) .*)?$/.exec(
      blocks.map(({ text }) => text).join(''),
    );

    expect(kept.isWellFormed() && all.join('').startsWith(kept)).toBe(true);
    expect(kept.length).toBeLessThanOrEqual(limit);
    expect(kept.length + Number(leftOut)).toBe(all.join('').length);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('repairs halves of surrogate pairs in values and keys, and nothing else', () => {
  const intact = { text: '\\ud800 😀', list: ['a', 'a'] };
  const broken = { 'k\ud800': 'v\udc00', required: ['\ud800', '\ud801'] };

  expect(JSON.parse(wellFormedJson({ intact, broken }))).toEqual({
    intact,
    broken: { 'k\ufffd': 'v\ufffd', required: ['\ufffd'] },
  });
});

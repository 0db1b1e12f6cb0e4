import fc from 'fast-check';
import { expect, test } from 'vitest';
import { StreamSanitizer, safeJson, sanitize } from '../../src/terminal/sanitize.ts';

const SEQUENCES = [
  '\x1b[1;31m',
  '\x9b2J',
  '\x1b[?1049h',
  '\x1b]0;title\x07',
  '\x1b]52;c;eA==\x1b\\',
  '\x1bPq\x9c',
  '\x1b(0',
  '\x1bc',
  '\b',
  '\u202e',
];
const PLAIN = ['a', '[31m', '😀', '\t', '\n', '\r\n', '\\'];
const ACTS_ON_A_TERMINAL = /[^\P{Control}\t\r\n]|\r(?!\n)|\u202e/u;
const sizes = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1 });

function inChunks(text: string, lengths: number[]): string[] {
  const sanitizer = new StreamSanitizer();
  const written = [];
  for (let at = 0, nth = 0; at < text.length; nth++) {
    const end = at + lengths[nth % lengths.length];
    written.push(sanitizer.push(text.slice(at, end)));
    at = end;
  }
  return [...written, sanitizer.end()];
}

test('removes whole sequences and keeps the text, however it is split', () => {
  const property = fc.property(
    fc.array(fc.constantFrom(...SEQUENCES, ...PLAIN)),
    sizes,
    (pieces, lengths) => {
      const written = inChunks(pieces.join(''), lengths);

      expect(written.join('')).toBe(pieces.filter((piece) => PLAIN.includes(piece)).join(''));
      expect(written.every((chunk) => chunk.isWellFormed())).toBe(true);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('lets no control character through, whatever stands around it', () => {
  const unit = fc.constantFrom(...'\x1b\x1b\x9b\x9d\x9c\x07\x00\x7f\r\n[]\\;1m \u202e');
  const property = fc.property(fc.string({ unit, maxLength: 30, size: 'max' }), sizes, (text, lengths) => {
    for (const shown of [sanitize(text), safeJson(text), ...inChunks(text, lengths)]) {
      expect(shown).not.toMatch(ACTS_ON_A_TERMINAL);
    }
    expect(JSON.parse(safeJson(text))).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ['a sequence that never ends', 'a\x1b]0;b\nc', 'a0;b\nc'],
  ['a lone CR', 'safe\rover', 'safe\nover'],
  ['20 million openers', '\x9d'.repeat(2e7), ''],
])('copes with %s', (_, text, shown) => {
  expect(sanitize(text)).toBe(shown);
});

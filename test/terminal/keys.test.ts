import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KeyReader } from '../../src/terminal/keys.ts';

const keys = (text) => [...text].map((key) => ({ key }));

test('finds a paste wherever the chunks end', () => {
  const typed = 'a\x1b[A\x1b[200~one\rquit\x1b\r\x1b[201~\r';
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(typed.length)), (cuts) => {
      const reader = new KeyReader(true);
      const chunks = [0, ...cuts.sort((a, b) => a - b)].map((start, index) =>
        typed.slice(start, cuts[index]),
      );
      expect(chunks.flatMap((chunk) => [...reader.read(chunk)])).toEqual([
        ...keys('a\x1b[A'),
        { paste: 'one\rquit\x1b\r' },
        ...keys('\r'),
      ]);
    }),
    { seed: 1 },
  );
});

test.each([
  ['one\rtwo\r', [{ paste: 'one\rtwo\r' }]],
  ['one\r', keys('one\r')],
  ['a\r\n', keys('a\r')],
  ['a\rb\x03', keys('a\rb\x03')],
])('where pastes are not marked, reads %j', (chunk, inputs) => {
  expect([...new KeyReader(false).read(chunk)]).toEqual(inputs);
});

test('the Escape key does not swallow the next key', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const reader = new KeyReader(true);

  expect([...reader.read('\x1b')]).toEqual([]);
  vi.advanceTimersByTime(1000);

  expect([...reader.read('a')]).toEqual(keys('a'));
});

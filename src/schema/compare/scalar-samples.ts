import { generateSync } from 'json-schema-faker';
import { listOf } from '../../base/json.ts';
import { subschemasOf } from '../keywords.ts';
import { boundsOf, isInRange, numbersAt } from './bounds.ts';
import { hasTypeOf, type Variant, valuesAt } from './variant.ts';

const MAX_LENGTH = 100_000;
const TEXTS_PER_PATTERN = 12;
const TEXTS = [
  'text',
  '',
  'a',
  'Text',
  'TEXT',
  '1',
  '12345',
  'two words',
  'a-b',
  'a_b',
  'a.b',
  'a/b',
  'é',
  '!',
];
const FORMATS = new Map<unknown, string[]>([
  ['date', ['2030-01-31']],
  ['date-time', ['2030-01-31T12:00:00Z', '2030-01-31T12:00:00+01:00']],
  ['email', ['name@example.com']],
  ['uri', ['https://example.com', 'mailto:name@example.com']],
  ['url', ['https://example.com']],
  ['uuid', ['00000000-0000-4000-8000-000000000000']],
]);

/** Numbers within the variant's bounds, the most ordinary first. */
export function numberSamples(variant: Variant, wanted: number[] = []): number[] {
  const bounds = boundsOf(variant);
  const [low, high] = [bounds.low.value, bounds.high.value];
  const near = [...wanted, 1, 0, 2, 3, -1, 1.5, low, high, low + 1, high - 1, low + 0.5, (low + high) / 2];
  const candidates = [...near, 0.001, 10, 1000, 2 ** 31, -(2 ** 31) - 1];
  const multiples = numbersAt(variant, 'multipleOf').flatMap((step) =>
    candidates.flatMap((value) => [Math.ceil(value / step) * step, Math.floor(value / step) * step]),
  );
  return [...new Set([...multiples, ...candidates])].filter(
    (value) => Number.isFinite(value) && hasTypeOf(variant, value) && isInRange(value, bounds),
  );
}

/** Strings within the variant's bounds, the most ordinary first. Not all of them match its pattern. */
export function* stringSamples(variant: Variant): Generator<string> {
  const { low, high } = boundsOf(variant);
  const fits = (text: string): boolean => text.length >= low.value && text.length <= high.value;
  const formats = valuesAt(variant, 'format');
  yield* formats.flatMap((format) => FORMATS.get(format) ?? []).filter(fits);
  for (const text of TEXTS.slice(0, 1))
    yield* resized(text, Math.min(Math.max(text.length, low.value), high.value));
  const shapes = [
    ...valuesAt(variant, 'pattern').map((pattern) => ({ pattern })),
    ...formats.map((format) => ({ format })),
  ];
  for (const shape of shapes) for (const text of generated(shape)) if (fits(text)) yield text;
  for (const text of TEXTS) yield* resized(text, Math.min(Math.max(text.length, low.value), high.value));
}

/** The text, cut or padded with its own last character. Returns none if it would be too long to show. */
export function resized(text: string, length: number): string[] {
  return length > MAX_LENGTH ? [] : [text.slice(0, length).padEnd(length, text.at(-1) ?? 'a')];
}

/** Strings that match a pattern or a format, the same ones on every run. */
export function* generated(shape: { pattern: unknown } | { format: unknown }): Generator<string> {
  // The generator writes out every repetition, however many there are.
  if ('pattern' in shape && longestText(String(shape.pattern)) > MAX_LENGTH) return;
  for (let seed = 1; seed <= TEXTS_PER_PATTERN; seed++) {
    const schema = 'pattern' in shape ? { pattern: String(shape.pattern) } : { format: String(shape.format) };
    try {
      yield String(generateSync({ type: 'string', ...schema }, { seed }));
    } catch {
      // It does not know every construct of a regular expression.
      return;
    }
  }
}

/** Roughly the longest text that the generator makes of a pattern, if it repeats a part ten times at most. */
function longestText(pattern: string): number {
  const groups = [0];
  let last = 0;
  for (const [token, times] of pattern.matchAll(/\\.|\[(?:\\.|[^\]\\])*\]|\{(?:\d+,)?(\d+),?\}|./gs)) {
    if (token === '(') {
      groups.push(0);
      continue;
    }
    const repeats = /^[*+]$/.test(token) ? 10 : Number(times ?? 0);
    if (repeats > 0) last *= repeats;
    else last = token === ')' ? (groups.pop() ?? 0) : 1;
    groups.push((groups.pop() ?? 0) + last);
  }
  return Math.max(...groups);
}

/** The constants in a schema, which are what its conditions are likely to turn on. */
export function constantsIn(schema: unknown): unknown[] {
  return [...subschemasOf(schema).keys()].flatMap((node) => [
    ...('const' in node ? [node.const] : []),
    ...listOf(node.enum).slice(0, 5),
  ]);
}

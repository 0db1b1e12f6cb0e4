import { type Bound, type Bounds, boundsOf, isLooser, numbersAt } from './bounds.ts';
import { type Gap, gap } from './gap.ts';
import { numberSamples, resized, stringSamples } from './scalar-samples.ts';
import { hasHiddenLimits, isInteger, type Variant, valuesAt } from './variant.ts';

export function numberGaps(first: Variant, second: Variant): Gap[] {
  const isCertain = !hasHiddenLimits(first);
  const beyond = (bound: number, sign: number): number[] => {
    const near = [bound + sign, bound, bound + sign / 2, Math.round(bound) + sign, Math.round(bound)];
    return numberSamples(first, near).filter((value) => value * sign >= bound * sign);
  };
  const gaps = boundGaps(['minimum', 'maximum'], boundsOf(first), boundsOf(second), isCertain, beyond);

  const ownSteps = [...numbersAt(first, 'multipleOf'), ...(isInteger(first) ? [1] : [])];
  for (const step of numbersAt(second, 'multipleOf')) {
    if (step === 1 || ownSteps.some((own) => isMultiple(own, step))) continue;
    gaps.push(limitGap('multipleOf', first, step, () => numberSamples(first, [step / 2, step + 1])));
  }
  if (isInteger(second) && !isInteger(first)) {
    const fractions = (): number[] => numberSamples(first).filter((value) => !Number.isInteger(value));
    gaps.push(gap({ kind: 'values', words: 'a fraction' }, isCertain, fractions));
  }
  // The other formats of a number, such as `int64` and `double`, refuse none that JSON commonly holds.
  const formats = addedValues('format', first, second).filter(
    (one) => !['float', 'double'].includes(String(one)),
  );
  return [...gaps, ...formats.map((one) => limitGap('format', first, one, () => numberSamples(first)))];
}

export function stringGaps(first: Variant, second: Variant): Gap[] {
  function* beyond(length: number, sign: number): Generator<string> {
    const wanted = [length + sign, boundsOf(first)[sign === 1 ? 'high' : 'low'].value];
    for (const text of stringSamples(first)) {
      if (text.length * sign > length * sign) yield text;
      else yield* wanted.flatMap((size) => resized(text, size));
    }
  }
  const isCertain = !hasHiddenLimits(first);
  // Whether one pattern or format includes another can't be read off them, so that takes a witness.
  const shapes = ['pattern', 'format'].flatMap((keyword) =>
    addedValues(keyword, first, second).map((value) =>
      limitGap(keyword, first, value, () => oddStrings(first)),
    ),
  );
  return [
    ...boundGaps(['minLength', 'maxLength'], boundsOf(first), boundsOf(second), isCertain, beyond),
    ...shapes,
  ];
}

/** `beyond` returns values of the first variant that lie past a bound: above it for 1, and below for -1. */
export function boundGaps(
  [lowKeyword, highKeyword]: readonly [string, string],
  first: Bounds,
  second: Bounds,
  isCertain: boolean,
  beyond: (bound: number, sign: 1 | -1) => Iterable<unknown>,
): Gap[] {
  const sides = [
    { keyword: lowKeyword, own: first.low, other: second.low, sign: -1 as const },
    { keyword: highKeyword, own: first.high, other: second.high, sign: 1 as const },
  ];
  return sides
    .filter(({ own, other, sign }) => isLooser(own, other, sign))
    .map(({ keyword, own, other, sign }) =>
      gap({ kind: 'limit', keyword, first: showBound(own), second: showBound(other) }, isCertain, () =>
        beyond(other.value, sign),
      ),
    );
}

function showBound({ value, isExclusive }: Bound): string | undefined {
  if (!Number.isFinite(value)) return undefined;
  return isExclusive ? `${value} (exclusive)` : String(value);
}

function addedValues(keyword: string, first: Variant, second: Variant): unknown[] {
  return valuesAt(second, keyword).filter((value) => !valuesAt(first, keyword).includes(value));
}

function limitGap(keyword: string, first: Variant, value: unknown, witnesses: Gap['witnesses']): Gap {
  const [own] = valuesAt(first, keyword);
  const detail = { keyword, first: own === undefined ? own : String(own), second: String(value) };
  return gap({ kind: 'limit', ...detail }, false, witnesses);
}

/** In binary, 0.3 is not quite a multiple of 0.1. */
function isMultiple(value: number, step: number): boolean {
  const times = value / step;
  return Math.round(times) >= 1 && Math.abs(times - Math.round(times)) < 1e-9;
}

/** The variant's samples, and then each of them shorter, longer, and with other characters. */
function* oddStrings(variant: Variant): Generator<string> {
  const samples = [...new Set(stringSamples(variant))];
  yield* samples;
  for (const text of samples) {
    yield* [1, text.length - 1, text.length + 1, 70, 300].flatMap((size) => resized(text, Math.max(size, 0)));
    yield* [text.toUpperCase(), ...['0', '-', '_', '.', ' '].map((odd) => text + odd), `0${text}`];
  }
}

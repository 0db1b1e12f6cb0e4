import { type Bounds, boundsOf, inclusive, SIZE_KEYWORDS } from './bounds.ts';
import { type Comparer, type Gap, gap, lift } from './gap.ts';
import { descriptionsOf } from './notes.ts';
import {
  fieldsOf,
  isClosed,
  isFreeForm,
  isNothing,
  knowsKey,
  patternsOf,
  requiredOf,
  valueAt,
} from './object-view.ts';
import { otherKeyGaps } from './other-keys.ts';
import { Sampler } from './samples.ts';
import { boundGaps } from './scalars.ts';
import { hasHiddenLimits, type Variant, valuesAt } from './variant.ts';

export function objectGaps(first: Variant, second: Variant, comparer: Comparer): Gap[] {
  const named = (variant: Variant): string[] =>
    valuesAt(variant, 'properties').flatMap((properties) => Object.keys(properties ?? {}));
  const keys = new Set([...named(first), ...requiredOf(first), ...named(second)]);
  const samples = (): Iterable<unknown> => new Sampler().samples(first);
  return [
    ...[...keys].flatMap((key) => fieldGaps(first, second, key, comparer)),
    ...requiredGaps(first, second),
    ...otherKeyGaps(first, second, keys, comparer),
    ...boundGaps(SIZE_KEYWORDS.object, sizeOf(first), boundsOf(second), false, function* (bound, sign) {
      const fillers = Array.from({ length: Math.min(bound + sign, 1000) }, (_, index) => `other${index}`);
      const sampler = new Sampler();
      yield* samples();
      yield* sampler.object(
        first,
        Object.fromEntries(fillers.map((key) => [key, sampler.some(valueAt(first, key), 1)[0]])),
      );
    }),
  ];
}

function fieldGaps(first: Variant, second: Variant, key: string, comparer: Comparer): Gap[] {
  const [own, other] = [valueAt(first, key), valueAt(second, key)];
  if (!comparer.isExact && !knowsKey(first, key)) return [];
  const wrap = (value: unknown): Iterable<unknown> => new Sampler().objectsWith(first, { [key]: value });
  const isLost = !comparer.isExact && fieldsOf(first).has(key) && !declares(second, key);
  const gaps = !isLost || knowsKey(second, key) ? comparer.gaps(own, other) : [];
  if (!isLost) return lift(gaps, { key }, wrap);
  const description = own.variants.flatMap(descriptionsOf)[0];
  const refused = (): unknown[] => (isNothing(other) ? new Sampler().some(own, 1) : []);
  return lift([...gaps, gap({ kind: 'field', description }, true, refused)], { key }, wrap);
}

/** A schema for all other keys does not stand in for a property, unless the object is nothing but a map. */
function declares(variant: Variant, key: string): boolean {
  if (!knowsKey(variant, key)) return false;
  const isNamed = fieldsOf(variant).has(key) || requiredOf(variant).has(key);
  return (
    isNamed ||
    isFreeForm(variant) ||
    patternsOf(variant).some((pattern) => variant.source.matches(pattern, key))
  );
}

function requiredGaps(first: Variant, second: Variant): Gap[] {
  const isCertain = !hasHiddenLimits(first) && boundsOf(first).low.value <= requiredOf(first).size;
  return [...requiredOf(second)]
    .filter((key) => !requiredOf(first).has(key))
    .map((key) => {
      const isDeclared = fieldsOf(first).has(key);
      function* without(): Generator<unknown> {
        for (const sample of new Sampler().samples(first))
          if (!Object.hasOwn(Object(sample), key)) yield sample;
      }
      return {
        ...gap({ kind: 'required', isDeclared }, isCertain || !isDeclared, without),
        steps: [{ key }],
      };
    });
}

/** What an object requires and what it forbids bound its size as well. */
function sizeOf(variant: Variant): Bounds {
  const { low, high } = boundsOf(variant);
  return {
    low: inclusive(Math.max(low.value, requiredOf(variant).size)),
    high: inclusive(Math.min(high.value, isClosed(variant) ? fieldsOf(variant).size : Infinity)),
  };
}

import { type Comparer, type Gap, gap, lift } from './gap.ts';
import {
  fieldsOf,
  isAnything,
  isClosed,
  isNothing,
  otherValues,
  patternsIn,
  patternsOf,
  patternValues,
  requiredOf,
  valueAt,
} from './object-view.ts';
import { Sampler } from './samples.ts';
import { generated } from './scalar-samples.ts';
import { type ValueSet, type Variant, valuesAt } from './variant.ts';

/** Compares what two objects say of the keys that neither of them names. */
export function otherKeyGaps(first: Variant, second: Variant, named: Set<string>, comparer: Comparer): Gap[] {
  const [ownPatterns, otherPatterns] = [patternsOf(first), patternsOf(second)];
  const holding = (patterns: string[]) =>
    function* (value: unknown): Generator<unknown> {
      const sampler = new Sampler();
      const listed = sampler.some(keyNames(first), 3).map(String);
      const keys =
        patterns.length > 0
          ? patterns.flatMap((pattern) => [...generated({ pattern })])
          : ['other', 'other2', ...listed];
      for (const key of keys) if (!named.has(key)) yield* sampler.object(first, { [key]: value });
    };
  const compare = (own: ValueSet, other: ValueSet, patterns: string[], isCertain: boolean): Gap[] => {
    if (isNothing(own)) return [];
    const gaps = isNothing(other)
      ? [
          gap({ kind: 'open' }, true, function* () {
            for (const value of new Sampler().some(own, 1)) yield* holding(patterns)(value);
          }),
        ]
      : lift(comparer.gaps(own, other), 'values', holding(patterns));
    return isCertain ? gaps : gaps.map((one) => ({ ...one, isCertain: one.detail.kind === 'note' }));
  };

  // We can't tell which keys two different patterns share, so any of them may.
  const newPatterns = otherPatterns.filter((pattern) => !ownPatterns.includes(pattern));
  const hasListedKeys = keyNames(first).variants.every(({ choices }) => choices);
  return [
    ...compare(otherValues(first), otherValues(second), [], newPatterns.length === 0 && !hasListedKeys),
    ...ownPatterns.flatMap((pattern) => {
      const own = patternValues(first, pattern);
      const lacking = second.parts.filter((part) => !patternsIn(part).includes(pattern));
      const fallback = second.source.valuesOf(lacking.map((part) => part.additionalProperties));
      return [
        ...(otherPatterns.includes(pattern)
          ? compare(own, patternValues(second, pattern), [pattern], true)
          : []),
        ...(isAnything(fallback) ? [] : compare(own, fallback, [pattern], otherPatterns.length === 0)),
      ];
    }),
    ...newPatterns.flatMap((pattern) =>
      [otherValues(first), ...ownPatterns.map((own) => patternValues(first, own))].flatMap((own) =>
        compare(own, patternValues(second, pattern), [pattern], false),
      ),
    ),
    ...keyNameGaps(first, second, comparer),
  ];
}

function keyNames(variant: Variant): ValueSet {
  const names = variant.source.valuesOf(valuesAt(variant, 'propertyNames'));
  return { ...names, variants: names.variants.filter(({ type }) => type === 'string') };
}

function keyNameGaps(first: Variant, second: Variant, comparer: Comparer): Gap[] {
  if (valuesAt(second, 'propertyNames').length === 0) return [];
  const [own, other] = [keyNames(first), keyNames(second)];
  const withKey = (key: unknown): unknown[] => {
    const sampler = new Sampler();
    return sampler
      .some(valueAt(first, String(key)), 1)
      .flatMap((value) => sampler.object(first, { [String(key)]: value }));
  };
  if (!isClosed(first) || patternsOf(first).length > 0) {
    const isCertain = patternsOf(first).length === 0;
    const gaps = lift(comparer.gaps(own, other), 'keys', withKey);
    return gaps.map((one) => ({
      ...one,
      isCertain: one.isCertain && (isCertain || one.detail.kind === 'note'),
    }));
  }
  const refused = [...fieldsOf(first).keys(), ...requiredOf(first)].filter(
    (key) => !other.accepts(key) && own.accepts(key) !== false,
  );
  const detail = { kind: 'condition', keyword: 'propertyNames' } as const;
  return refused.length > 0 ? [gap(detail, false, () => refused.flatMap(withKey))] : [];
}

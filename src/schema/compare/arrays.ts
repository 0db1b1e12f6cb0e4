import { hasUniqueItems, itemAt, mostItems, tupleLength } from './array-view.ts';
import { type Bounds, boundsOf, inclusive, SIZE_KEYWORDS } from './bounds.ts';
import { type Comparer, type Gap, gap, lift } from './gap.ts';
import { Sampler } from './samples.ts';
import { boundGaps } from './scalars.ts';
import { hasHiddenLimits, type ValueSet, type Variant } from './variant.ts';

export function arrayGaps(first: Variant, second: Variant, comparer: Comparer): Gap[] {
  const ofLength = (length: number): unknown[][] => new Sampler().array(first, length);
  // Items that must differ can run out before the array is full.
  const isCertain = !hasHiddenLimits(first) && !(hasUniqueItems(first) && hasFewItems(first));
  const gaps = boundGaps(SIZE_KEYWORDS.array, sizeOf(first), sizeOf(second), isCertain, (bound, sign) =>
    ofLength(Math.min(bound + sign, mostItems(first))),
  );

  const tuple = Math.max(tupleLength(first), tupleLength(second));
  for (let index = 0; index <= tuple && index < Math.min(mostItems(first), mostItems(second)); index++) {
    const inner = comparer.gaps(itemAt(first, index), itemAt(second, index));
    const wrap = (item: unknown): unknown[] => ofLength(index + 1).map((items) => items.with(index, item));
    gaps.push(...lift(inner, index < tuple ? { index } : 'items', wrap));
  }

  if (hasUniqueItems(second) && !hasUniqueItems(first) && mostItems(first) > 1) {
    const repeated = (): unknown[] => [...ofLength(2), ...ofLength(tuple + 2)];
    gaps.push(
      gap({ kind: 'limit', keyword: 'uniqueItems', second: 'true' }, isCertain && tuple === 0, repeated),
    );
  }
  return [...gaps, ...containsGaps(first, second, comparer)];
}

function sizeOf(variant: Variant): Bounds {
  return { low: boundsOf(variant).low, high: inclusive(mostItems(variant)) };
}

function hasFewItems(variant: Variant): boolean {
  return itemAt(variant, tupleLength(variant)).variants.every(({ choices }) => choices);
}

function containsGaps(first: Variant, second: Variant, comparer: Comparer): Gap[] {
  const rulesOf = ({ parts, source }: Variant): { items: ValueSet; least: number; most: number }[] =>
    parts
      .filter((part) => 'contains' in part)
      .map(({ contains, minContains = 1, maxContains = Infinity }) => ({
        items: source.valuesOf([contains]),
        least: Number(minContains),
        most: Number(maxContains),
      }));
  const own = rulesOf(first);
  return rulesOf(second)
    .filter(({ items, least, most }) => {
      const hasEnough =
        least === 0 || own.some((rule) => rule.least >= least && comparer.isWithin(rule.items, items));
      const hasNoMore =
        most >= mostItems(first) ||
        own.some((rule) => rule.most <= most && comparer.isWithin(items, rule.items));
      return !(hasEnough && hasNoMore);
    })
    .map(() => gap({ kind: 'condition', keyword: 'contains' }, false, () => new Sampler().samples(first)));
}

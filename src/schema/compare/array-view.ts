import { listOf } from '../../base/json.ts';
import { boundsOf } from './bounds.ts';
import { isNothing } from './object-view.ts';
import { perVariant, type ValueSet, type Variant, valuesAt } from './variant.ts';

/** How many items have a schema of their own. The rest share one. */
export function tupleLength(variant: Variant): number {
  return Math.max(0, ...valuesAt(variant, 'prefixItems').map((items) => listOf(items).length));
}

export function itemAt({ parts, source }: Variant, index: number): ValueSet {
  return source.valuesOf(parts.map(({ prefixItems, items }) => listOf(prefixItems)[index] ?? items));
}

/** `items: false` ends a tuple as surely as `maxItems` does. */
export const mostItems = perVariant((variant): number => {
  const { value } = boundsOf(variant).high;
  for (let index = 0; index <= tupleLength(variant) && index < value; index++) {
    if (isNothing(itemAt(variant, index))) return index;
  }
  return value;
});

export function hasUniqueItems(variant: Variant): boolean {
  return valuesAt(variant, 'uniqueItems').includes(true);
}

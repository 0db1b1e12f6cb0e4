import { isInteger, perVariant, type Variant, valuesAt } from './variant.ts';

export interface Bound {
  value: number;
  isExclusive: boolean;
}

/** The range of a number, or of the size of a string, an array or an object. */
export interface Bounds {
  low: Bound;
  high: Bound;
}

export const SIZE_KEYWORDS = {
  string: ['minLength', 'maxLength'],
  array: ['minItems', 'maxItems'],
  object: ['minProperties', 'maxProperties'],
} as const;

export const inclusive = (value: number): Bound => ({ value, isExclusive: false });

export function numbersAt(variant: Variant, keyword: string): number[] {
  return valuesAt(variant, keyword).filter((value) => typeof value === 'number');
}

export const boundsOf = perVariant((variant): Bounds => {
  const { type } = variant;
  if (type === 'number') return { low: numericBound(variant, -1), high: numericBound(variant, 1) };
  if (type === 'boolean' || type === 'null') return { low: inclusive(0), high: inclusive(Infinity) };
  const [least, most] = SIZE_KEYWORDS[type];
  return {
    low: inclusive(Math.max(0, ...numbersAt(variant, least))),
    high: inclusive(Math.min(...numbersAt(variant, most))),
  };
});

/** The upper bound if `sign` is 1, and the lower if it is -1. An integer's is always inclusive. */
function numericBound(variant: Variant, sign: 1 | -1): Bound {
  const keywords = sign === 1 ? ['maximum', 'exclusiveMaximum'] : ['minimum', 'exclusiveMinimum'];
  const [closed = Infinity, open = Infinity] = keywords.map((keyword) =>
    Math.min(...numbersAt(variant, keyword).map((value) => value * sign)),
  );
  const bound = { value: Math.min(closed, open), isExclusive: open <= closed };
  // zod gives every integer the bounds of a safe integer, and JavaScript can hold none beyond them.
  if (bound.value === Infinity || bound.value === Number.MAX_SAFE_INTEGER) return inclusive(sign * Infinity);
  if (!isInteger(variant)) return { ...bound, value: bound.value * sign + 0 };
  return inclusive((bound.isExclusive ? Math.ceil(bound.value) - 1 : Math.floor(bound.value)) * sign + 0);
}

/** Whether the first bound lets more through than the second, as upper bounds or, with -1, as lower ones. */
export function isLooser(a: Bound, b: Bound, sign: 1 | -1): boolean {
  return a.value === b.value ? b.isExclusive && !a.isExclusive : a.value * sign > b.value * sign;
}

export function isEmptyRange({ low, high }: Bounds): boolean {
  return low.value === high.value ? low.isExclusive || high.isExclusive : low.value > high.value;
}

export function isInRange(value: number, { low, high }: Bounds): boolean {
  return !isLooser(inclusive(value), low, -1) && !isLooser(inclusive(value), high, 1);
}

import { itemAt } from './array-view.ts';
import { boundsOf, isEmptyRange, isLooser } from './bounds.ts';
import { fieldsOf, requiredOf, valueAt } from './object-view.ts';
import { perVariant, type ValueSet, type Variant, valuesAt } from './variant.ts';

/** Two levels tell the choices of nearly every real union apart. */
const LEVELS = 2;

/** The share of their members that two sets have in common, from 0 to 1. Two empty sets have none. */
export function overlap(a: Set<string>, b: Set<string>): number {
  let shared = 0;
  for (const member of a) if (b.has(member)) shared++;
  return shared === 0 ? 0 : shared / (a.size + b.size - shared);
}

/** How likely it is that two choices of a union are two versions of the same one. Higher is likelier. */
export function likeness(a: Variant, b: Variant): number {
  const { tags, traits } = traitsOf(a);
  const other = traitsOf(b);
  return 2 * overlap(tags, other.tags) + overlap(traits, other.traits);
}

/** Whether surely no value matches both. */
export function areDisjoint(a: Variant, b: Variant, levels = LEVELS): boolean {
  if (a.type !== b.type) return true;
  if (a.choices && b.choices) return [...a.choices.keys()].every((choice) => !b.choices?.has(choice));
  const [own, other] = [boundsOf(a), boundsOf(b)];
  const low = isLooser(own.low, other.low, -1) ? other.low : own.low;
  const high = isLooser(own.high, other.high, 1) ? other.high : own.high;
  if (isEmptyRange({ low, high })) return true;
  if (levels === 0) return false;

  const differ = (x: ValueSet, y: ValueSet): boolean =>
    x.variants.length * y.variants.length < 100 &&
    x.variants.every((one) => y.variants.every((another) => areDisjoint(one, another, levels - 1)));
  if (a.type === 'array') return low.value > 0 && differ(itemAt(a, 0), itemAt(b, 0));
  if (a.type !== 'object') return false;
  const at = (variant: Variant, key: string): ValueSet => fieldsOf(variant).get(key) ?? valueAt(variant, key);
  return [...requiredOf(a), ...requiredOf(b)].some((key) => differ(at(a, key), at(b, key)));
}

/** `tags` are the fields that have one possible value, which is how a union marks its choices. */
const traitsOf = perVariant((variant) => {
  const fields = variant.type === 'object' ? [...fieldsOf(variant)] : [];
  const tags = fields.flatMap(([key, { variants }]) => {
    const choices = variants.flatMap(({ choices }) => (choices ? [...choices.keys()] : ['', '']));
    return choices.length === 1 ? [`${key}=${choices[0]}`] : [];
  });
  return { tags: new Set(tags), traits: new Set(listTraits(variant, LEVELS)) };
});

function listTraits(variant: Variant, levels: number): string[] {
  const { low, high } = boundsOf(variant);
  const words = ['pattern', 'format', 'description'].flatMap((keyword) => valuesAt(variant, keyword));
  const own = [variant.type, `>${low.value}`, `<${high.value}`, ...words.map(String)];
  if (levels === 0) return own;
  const inside = (prefix: string, { variants }: ValueSet): string[] =>
    variants.slice(0, 6).flatMap((one) => listTraits(one, levels - 1).map((trait) => `${prefix} ${trait}`));
  if (variant.type === 'array') return [...own, ...inside('[]', itemAt(variant, 0))];
  if (variant.type !== 'object') return own;
  const fields = [...fieldsOf(variant)].flatMap(([key, values]) => [
    key,
    ...(levels === LEVELS ? inside(key, values) : []),
  ]);
  return [...own, ...fields, ...[...requiredOf(variant)].map((key) => `${key}!`)];
}

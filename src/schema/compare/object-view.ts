import { isObject, type JsonObject } from '../../base/json.ts';
import { isStringList } from '../keywords.ts';
import { isWholeType, perVariant, type ValueSet, type Variant, valuesAt } from './variant.ts';

const entriesOf = (map: unknown): [string, unknown][] => Object.entries(map ?? {});

export const requiredOf = perVariant(
  (variant) => new Set(valuesAt(variant, 'required').filter(isStringList).flat()),
);

/** The properties that an object declares, less those that it forbids. */
export const fieldsOf = perVariant((variant): Map<string, ValueSet> => {
  const keys = valuesAt(variant, 'properties').flatMap((properties) => Object.keys(properties ?? {}));
  const fields = keys.map((key): [string, ValueSet] => [key, valueAt(variant, key)]);
  return new Map(fields.filter(([, values]) => !isNothing(values)));
});

/** What the object asks of one key's value, whether or not it declares that key. */
export function schemasAt({ parts, source }: Variant, key: string): unknown[] {
  return parts.flatMap(({ properties, patternProperties, additionalProperties }) => {
    const named = isObject(properties) && Object.hasOwn(properties, key) ? [properties[key]] : [];
    const matched = entriesOf(patternProperties).filter(([pattern]) => source.matches(pattern, key));
    const schemas = [...named, ...matched.map(([, schema]) => schema)];
    return schemas.length > 0 ? schemas : [additionalProperties];
  });
}

export function valueAt(variant: Variant, key: string): ValueSet {
  return variant.source.valuesOf(schemasAt(variant, key));
}

/** What it asks of the undeclared keys that match none of its patterns. */
export function otherValues(variant: Variant): ValueSet {
  return variant.source.valuesOf(valuesAt(variant, 'additionalProperties'));
}

export function patternsOf({ parts }: Variant): string[] {
  return [...new Set(parts.flatMap(patternsIn))];
}

export function patternsIn({ patternProperties }: JsonObject): string[] {
  return Object.keys(patternProperties ?? {});
}

/** What it asks, at the least, of the undeclared keys that match one of its patterns. */
export function patternValues(variant: Variant, pattern: string): ValueSet {
  const schemas = variant.parts.map((part) =>
    patternsIn(part).length === 0
      ? part.additionalProperties
      : new Map(entriesOf(part.patternProperties)).get(pattern),
  );
  return variant.source.valuesOf(schemas);
}

export function isClosed(variant: Variant): boolean {
  return [otherValues(variant), ...patternsOf(variant).map((one) => patternValues(variant, one))].every(
    isNothing,
  );
}

/** An object inside the arguments that lists no properties at all, so that any key is a proper one. */
export function isFreeForm({ parts, source }: Variant): boolean {
  return !parts.some((part) => part === source.root || 'properties' in part);
}

/** Whether the schema has anything to say of a key, as opposed to just letting it through. */
export function knowsKey(variant: Variant, key: string): boolean {
  if (fieldsOf(variant).has(key) || requiredOf(variant).has(key)) return true;
  const values = valueAt(variant, key);
  return !isNothing(values) && (isFreeForm(variant) || !isAnything(values));
}

export function isNothing({ variants }: ValueSet): boolean {
  return variants.length === 0;
}

export function isAnything({ variants, isTooComplex }: ValueSet): boolean {
  return !isTooComplex && new Set(variants.filter(isWholeType).map(({ type }) => type)).size === 6;
}

import { isObject, type JsonObject, listOf } from '../../base/json.ts';
import { type Comparer, type Gap, gap } from './gap.ts';
import { areDisjoint } from './likeness.ts';
import { isNothing, knowsKey, requiredOf, valueAt } from './object-view.ts';
import { haveSameText } from './same-text.ts';
import { Sampler } from './samples.ts';
import { constantsIn } from './scalar-samples.ts';
import { type ValueSet, type Variant, valuesAt } from './variant.ts';

/** One variant of the first schema, and the set that it belongs to. */
export interface Subject {
  variant: Variant;
  set: ValueSet;
  comparer: Comparer;
}

/**
 * The conditions of the second variant that a value of the first may break. A condition holds if the first
 * has one that is as strict, or if it can't apply. Otherwise only a witness can show that it does harm.
 */
export function conditionGaps(subject: Subject, second: Variant): Gap[] {
  const doubt = (keyword: string, schema: unknown): Gap =>
    gap({ kind: 'condition', keyword }, false, () => witnesses(subject, second.source.valuesOf([schema])));
  const dependencies = subject.variant.type === 'object' ? ['dependentRequired', 'dependentSchemas'] : [];
  const rulesOf = (keyword: string): [string, unknown][] =>
    valuesAt(second, keyword).flatMap((rules) => Object.entries(rules ?? {}));
  return [
    ...second.excluded
      .map((schema) => ({ schema, keyword: valuesAt(second, 'not').includes(schema) ? 'not' : 'oneOf' }))
      .filter(({ schema, keyword }) => !avoids(subject, keyword, second.source.valuesOf([schema])))
      .map(({ schema, keyword }) => doubt(keyword, schema)),
    ...second.parts
      .filter((part) => 'if' in part && !keepsIf(subject, part, second))
      .map((part) => doubt('if', part.if)),
    ...dependencies
      .filter((keyword) => !rulesOf(keyword).every((rule) => keepsDependency(subject, keyword, rule, second)))
      .map((keyword) => doubt(keyword, false)),
    ...second.opaque
      .filter((part) => !keepsUnevaluated(subject, second.source.valuesOf([part])))
      .map((part) => doubt('unevaluatedItems' in part ? 'unevaluatedItems' : 'unevaluatedProperties', false)),
  ];
}

/** Whether a value of the variant can match the other one, if it has only keys that its schema knows. */
export function canMatch(
  { variant, set, comparer }: Subject,
  other: Variant,
  keysFrom = set.variants,
): boolean {
  if (areDisjoint(variant, other)) return false;
  if (comparer.isExact || variant.type !== 'object') return true;
  return [...requiredOf(other)].every((key) => isKnownTo(keysFrom, key));
}

function isKnownTo(variants: Variant[], key: string): boolean {
  return variants.some((one) => one.type === 'object' && knowsKey(one, key));
}

function neverMatches(subject: Subject, values: ValueSet): boolean {
  return values.variants.every((other) => !canMatch(subject, other));
}

function alwaysMatches({ variant, set, comparer }: Subject, values: ValueSet): boolean {
  return comparer.isWithin({ ...set, variants: [variant] }, values);
}

function keepsUnevaluated({ variant }: Subject, rule: ValueSet): boolean {
  if (variant.type !== 'object' && variant.type !== 'array') return true;
  return variant.opaque.some((own) => haveSameText(variant.source.valuesOf([own]), rule));
}

function avoids(subject: Subject, keyword: string, excluded: ValueSet): boolean {
  const { variant, comparer } = subject;
  // If objects are exclusive choices in both schemas, a new field can't make a result match two old ones.
  const isChoice = variant.type === 'object' && variant.excluded.length > valuesAt(variant, 'not').length;
  if (keyword === 'oneOf' && isChoice && comparer.direction === 'new-to-old') return true;
  const ofType = { ...excluded, variants: excluded.variants.filter(({ type }) => type === variant.type) };
  return (
    neverMatches(subject, excluded) ||
    variant.excluded.some((own) => comparer.isWithin(ofType, variant.source.valuesOf([own])))
  );
}

function keepsIf(subject: Subject, rule: JsonObject, { source }: Variant): boolean {
  const { variant, comparer } = subject;
  const own = (schema: unknown): ValueSet => variant.source.valuesOf([schema]);
  const test = source.valuesOf([rule.if]);
  const twins = variant.parts.filter(
    (part) => 'if' in part && comparer.isWithin(own(part.if), test) && comparer.isWithin(test, own(part.if)),
  );
  const keeps = (keyword: string): boolean => {
    const outcome = source.valuesOf([rule[keyword]]);
    return (
      twins.some((twin) => comparer.isWithin(own(twin[keyword]), outcome)) || alwaysMatches(subject, outcome)
    );
  };
  return (neverMatches(subject, test) || keeps('then')) && (keeps('else') || alwaysMatches(subject, test));
}

function keepsDependency(
  subject: Subject,
  keyword: string,
  [key, rule]: [string, unknown],
  second: Variant,
): boolean {
  const { variant, set, comparer } = subject;
  const isSent = comparer.isExact || isKnownTo(set.variants, key);
  if (!isSent || isNothing(valueAt(variant, key))) return true;
  const own = valuesAt(variant, keyword).flatMap((rules) =>
    Object.entries(rules ?? {})
      .filter(([name]) => name === key)
      .map(([, one]) => one),
  );
  if (keyword === 'dependentRequired') {
    return listOf(rule).every(
      (name) => name === key || requiredOf(variant).has(String(name)) || own.flat().includes(name),
    );
  }
  const outcome = second.source.valuesOf([rule]);
  return (
    own.some((one) => comparer.isWithin(variant.source.valuesOf([one]), outcome)) ||
    alwaysMatches(subject, outcome)
  );
}

/** Values of the variant: first those that are made to meet the condition, and then any. */
function* witnesses({ variant, set }: Subject, condition: ValueSet): Generator<unknown> {
  const sampler = new Sampler(condition.schemas.flatMap(constantsIn));
  const ofType = condition.variants.filter(({ type }) => type === variant.type);
  for (const value of sampler.some({ ...condition, variants: ofType }, 8)) {
    if (!isObject(value)) yield value;
    else if (Object.keys(value).every((key) => isKnownTo(set.variants, key)))
      yield* sampler.object(variant, value);
  }
  yield* sampler.samples(variant);
}

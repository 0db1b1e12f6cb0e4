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
  const { variant } = subject;
  const doubts: { keyword: string; schema: unknown }[] = [];
  for (const schema of second.excluded) {
    const keyword = valuesAt(second, 'not').includes(schema) ? 'not' : 'oneOf';
    // Where both schemas make objects exclusive, a new field can't make a result match two old choices.
    const isExclusive =
      variant.excluded.length > valuesAt(variant, 'not').length && variant.type === 'object';
    if (keyword === 'oneOf' && isExclusive && subject.comparer.direction === 'new-to-old') continue;
    if (!avoids(subject, second.source.valuesOf([schema]))) doubts.push({ keyword, schema });
  }
  for (const part of second.parts) {
    if ('if' in part && !keepsIf(subject, part, second)) doubts.push({ keyword: 'if', schema: part.if });
    if (variant.type !== 'object') continue;
    for (const keyword of ['dependentRequired', 'dependentSchemas']) {
      const rules = Object.entries(part[keyword] ?? {});
      if (!rules.every((rule) => keepsDependency(subject, keyword, rule, second)))
        doubts.push({ keyword, schema: part });
    }
  }
  for (const part of second.opaque) {
    if (
      variant.opaque.some((own) =>
        haveSameText(variant.source.valuesOf([own]), second.source.valuesOf([part])),
      )
    )
      continue;
    const keyword = 'unevaluatedItems' in part ? 'unevaluatedItems' : 'unevaluatedProperties';
    if (variant.type === 'object' || variant.type === 'array') doubts.push({ keyword, schema: part });
  }
  return doubts.map(({ keyword, schema }) =>
    gap({ kind: 'condition', keyword }, false, () => witnesses(subject, second.source.valuesOf([schema]))),
  );
}

/** Whether a value of the variant can match the other one, if it has only keys that its schema knows. */
export function canMatch(
  { variant, set, comparer }: Subject,
  other: Variant,
  keysFrom = set.variants,
): boolean {
  if (areDisjoint(variant, other)) return false;
  if (comparer.isExact || variant.type !== 'object') return true;
  const objects = keysFrom.filter(({ type }) => type === 'object');
  return [...requiredOf(other)].every((key) => objects.some((one) => knowsKey(one, key)));
}

function neverMatches(subject: Subject, values: ValueSet): boolean {
  return values.variants.every((other) => !canMatch(subject, other));
}

function alwaysMatches({ variant, set, comparer }: Subject, values: ValueSet): boolean {
  return comparer.isWithin({ ...set, variants: [variant] }, values);
}

function avoids(subject: Subject, excluded: ValueSet): boolean {
  const { variant, comparer } = subject;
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
  const isSent = comparer.isExact || set.variants.some((one) => one.type === 'object' && knowsKey(one, key));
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
    else if (
      Object.keys(value).every((key) =>
        set.variants.some((one) => one.type === 'object' && knowsKey(one, key)),
      )
    ) {
      yield* sampler.object(variant, value);
    }
  }
  yield* sampler.samples(variant);
}

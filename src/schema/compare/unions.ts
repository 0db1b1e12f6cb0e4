import { canMatch, type Subject } from './conditions.ts';
import { type Gap, gap, refusesNothing } from './gap.ts';
import { likeness } from './likeness.ts';
import { describeVariant } from './listed-values.ts';
import { fieldsOf, knowsKey } from './object-view.ts';
import { Sampler } from './samples.ts';
import type { Variant } from './variant.ts';

export interface Matcher {
  /** The gaps between the subject and one candidate. `isTrial` says that they may go unreported. */
  match(candidate: Variant, isTrial: boolean): Gap[];
  /** Whether a gap leaves the subject's values as acceptable as they were. */
  isHarmless(gap: Gap): boolean;
}

/** The gaps between one variant and the second schema's variants of its type, of which there is at least one. */
export function unionGaps(subject: Subject, candidates: Variant[], { match, isHarmless }: Matcher): Gap[] {
  const { variant, set } = subject;
  const siblings = set.variants.filter((one) => one.type === variant.type && !one.choices);
  const [best, ...others] = candidates.length > 1 ? byLikeness(variant, candidates) : candidates;
  if (!best) return [];
  if (others.length === 0 && siblings.length <= 1) return match(best, false);

  const possible = others.filter((candidate) => canMatch(subject, candidate, [variant]));
  const gaps = match(best, true);
  if (gaps.every(isHarmless)) return gaps;
  for (const candidate of possible) {
    const otherGaps = match(candidate, true);
    if (otherGaps.every(refusesNothing)) return otherGaps;
  }

  const isSuccessor = siblings.every((sibling) => likeness(sibling, best) <= likeness(variant, best));
  if (isSuccessor) return possible.length === 0 ? gaps : gaps.map((one) => doubted(one, possible));

  // The nearest candidate is another choice's successor, so this choice is gone.
  const isCertain =
    (possible.length === 0 && !canMatch(subject, best, [variant])) ||
    (variant.type === 'object' &&
      [...fieldsOf(variant).keys()].some((key) => !candidates.some((one) => knowsKey(one, key))));
  return [
    gap({ kind: 'values', words: describeVariant(variant) }, isCertain, function* () {
      for (const { witnesses } of isCertain ? [] : gaps) yield* witnesses();
      yield* new Sampler().samples(variant);
    }),
  ];
}

function byLikeness(variant: Variant, candidates: Variant[]): Variant[] {
  return candidates
    .map((candidate) => ({ candidate, score: likeness(variant, candidate) }))
    .sort((a, b) => b.score - a.score)
    .map(({ candidate }) => candidate);
}

/** Another choice of the union may accept what the nearest one refuses, or declare what it lacks. */
function doubted(found: Gap, others: Variant[]): Gap {
  const [step] = found.steps;
  const isLostField =
    found.detail.kind === 'field' &&
    typeof step === 'object' &&
    'key' in step &&
    !others.some((one) => knowsKey(one, step.key));
  return refusesNothing(found) || isLostField ? found : { ...found, isCertain: false };
}

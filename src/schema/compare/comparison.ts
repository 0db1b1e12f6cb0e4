import { fingerprint } from '../../base/json.ts';
import { arrayGaps } from './arrays.ts';
import { conditionGaps, type Subject } from './conditions.ts';
import {
  type Comparer,
  type Direction,
  type Gap,
  type GapDetail,
  gap,
  refusesNothing,
  settle,
} from './gap.ts';
import { listValues, missingValues, unlistedValues } from './listed-values.ts';
import { noteGaps } from './notes.ts';
import { objectGaps } from './objects.ts';
import { PairCache } from './pair-cache.ts';
import { haveSameText } from './same-text.ts';
import { numberGaps, stringGaps } from './scalars.ts';
import { unionGaps } from './unions.ts';
import type { ValueSet, Variant } from './variant.ts';

/** Far above what real schemas take. Past either, the parts are only compared as text. */
const MAX_STEPS = 1_000_000;
const MAX_LEVELS = 150;
/** A change to a shared definition is named at no more than this many of the places that use it. */
const MAX_PLACES = 5;

/** Finds the gaps between two schemas, in one direction. */
export class Comparison implements Comparer {
  readonly isExact: boolean;
  readonly direction: Direction;
  readonly #cache = new PairCache();
  #exact?: Comparison;
  #stepsLeft = MAX_STEPS;
  #level = 0;

  constructor(direction: Direction) {
    this.direction = direction;
    this.isExact = direction === 'exact';
  }

  gaps(first: ValueSet, second: ValueSet): Gap[] {
    if (first.schemas.length + second.schemas.length === 0) return [];
    this.#stepsLeft -= 20 + (first.variants.length * second.variants.length) / 10;
    if (first.isTooComplex || second.isTooComplex || this.#level > MAX_LEVELS || this.#stepsLeft < 0) {
      if (this.#stepsLeft > -MAX_STEPS && haveSameText(first, second)) return [];
      return [gap({ kind: 'too-complex' }, false)];
    }
    this.#level++;
    const gaps = this.#compare(first, second);
    this.#level--;
    return withoutRepeats(gaps).map((one) => (this.isExact ? one : settle(one, first, second)));
  }

  isWithin(first: ValueSet, second: ValueSet): boolean {
    if (!this.isExact) {
      this.#exact ??= new Comparison('exact');
      return this.#exact.isWithin(first, second);
    }
    const holds = (gaps: Gap[]): boolean => gaps.every(refusesNothing);
    return holds(this.#cache.trial(() => this.gaps(first, second), holds));
  }

  #compare(first: ValueSet, second: ValueSet): Gap[] {
    const gaps: Gap[] = [];
    const listed: unknown[][] = [];
    const lacking: Variant[] = [];
    for (const variant of first.variants) {
      const candidates = second.variants.filter(({ type }) => type === variant.type);
      const values = listValues(variant, candidates);
      if (values) {
        listed.push(values);
        const twin = candidates.find(({ choices }) =>
          values.some((one) => choices?.has(fingerprint(one)) ?? true),
        );
        if (twin && variant.type !== 'null') gaps.push(...this.#notes(variant, twin));
      } else if (candidates.length === 0) lacking.push(variant);
      else gaps.push(...this.#cover({ variant, set: first, comparer: this }, candidates));
    }
    // With a single choice on each side, the words belong together even if the values have nothing in common.
    const [own, other] = [first, second].map(({ variants }) =>
      variants.filter(({ type }) => type !== 'null'),
    );
    if (own?.length === 1 && other?.length === 1 && own[0] && other[0])
      gaps.push(...this.#notes(own[0], other[0]));
    return [...missingValues(listed.flat(), lacking, first, second), ...gaps];
  }

  #cover(subject: Subject, candidates: Variant[]): Gap[] {
    const { variant } = subject;
    const unlisted = candidates.filter(({ choices }) => !choices);
    if (unlisted.length === 0) {
      const listed = new Map(candidates.flatMap(({ choices }) => [...(choices ?? [])]));
      return [
        unlistedValues(variant, listed),
        ...candidates.slice(0, 1).flatMap((one) => this.#notes(variant, one)),
      ];
    }
    // A field that only the new schema has does not make its object a different choice of a union.
    const isHarmless = (one: Gap): boolean =>
      refusesNothing(one) || (this.direction === 'new-to-old' && ['field', 'open'].includes(one.detail.kind));
    const match = (candidate: Variant, isTrial: boolean): Gap[] =>
      this.#cache.trial(
        () => this.#match(subject, candidate),
        (gaps) => !isTrial || gaps.every(refusesNothing),
      );
    const gaps = unionGaps(subject, unlisted, { match, isHarmless });
    // The listed values of the other choices may be just those that these refuse.
    if (unlisted.length === candidates.length) return gaps;
    return gaps.map((one) => (refusesNothing(one) ? one : { ...one, isCertain: false }));
  }

  #match(subject: Subject, second: Variant): Gap[] {
    const { variant } = subject;
    return [
      ...this.#ownGaps(variant, second),
      ...conditionGaps(subject, second),
      ...this.#notes(variant, second),
    ];
  }

  #ownGaps(first: Variant, second: Variant): Gap[] {
    if (first.type === 'number') return numberGaps(first, second);
    if (first.type === 'string') return stringGaps(first, second);
    const compare = first.type === 'array' ? arrayGaps : objectGaps;
    return this.#cache.gapsOf(first, second, () => compare(first, second, this));
  }

  #notes(first: Variant, second: Variant): Gap[] {
    return this.direction === 'old-to-new' ? noteGaps(first, second) : [];
  }
}

/** Drops a gap that several variants have in common, and a shared definition's after its first few places. */
function withoutRepeats(gaps: Gap[]): Gap[] {
  const seen = new Map<string, Gap>();
  const places = new Map<GapDetail, number>();
  for (const one of gaps) {
    const key = JSON.stringify([one.steps, one.detail]);
    const count = places.get(one.detail) ?? 0;
    const twin = seen.get(key);
    if (twin) seen.set(key, merged(twin, one));
    else if (count < MAX_PLACES) seen.set(key, one);
    places.set(one.detail, count + 1);
  }
  return [...seen.values()];
}

function merged(a: Gap, b: Gap): Gap {
  const [better, other] = b.isCertain && !a.isCertain ? [b, a] : [a, b];
  return {
    ...better,
    *witnesses(): Generator<unknown> {
      yield* better.witnesses();
      yield* other.witnesses();
    },
  };
}

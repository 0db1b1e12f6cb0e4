import { type JsonObject, listOf } from '../../base/json.ts';
import { hasUniqueItems, itemAt, mostItems, tupleLength } from './array-view.ts';
import { boundsOf } from './bounds.ts';
import { fieldsOf, isNothing, knowsKey, requiredOf, valueAt } from './object-view.ts';
import { numberSamples, stringSamples } from './scalar-samples.ts';
import { hasHiddenLimits, hasTypeOf, type ValueSet, type Variant, valuesAt } from './variant.ts';

/** References can describe a value far larger than the schema, so a sampler makes no more parts than this. */
const MAX_PARTS = 20_000;
const CHARS_PER_PART = 100;
const MAX_ITEMS = 2000;
const SAMPLES_PER_PART = 24;

/** Makes values that a variant is likely to accept, the simplest first. */
export class Sampler {
  readonly #hints: unknown[];
  /** The sets whose values are being made, one inside the other. */
  readonly #open = new Set<ValueSet>();
  #partsLeft = MAX_PARTS;

  /** `hints` are values that are worth trying wherever their type is allowed. */
  constructor(hints: unknown[] = []) {
    this.#hints = hints;
  }

  *samples(variant: Variant): Generator<unknown> {
    const stated = [...valuesAt(variant, 'examples').flatMap(listOf), ...this.#hints];
    if (variant.choices) return yield* variant.choices.values();
    if (variant.type === 'object') return yield* this.#objects(variant);
    if (variant.type === 'array') return yield* this.#arrays(variant);
    let isFirst = true;
    for (const value of variant.type === 'number' ? numberSamples(variant) : stringSamples(variant)) {
      yield value;
      if (isFirst) yield* stated.filter((one) => hasTypeOf(variant, one));
      isFirst = false;
    }
  }

  /** An object with what it requires, and the given fields. Returns none if that can't be made. */
  object(variant: Variant, given: JsonObject = {}): JsonObject[] {
    const keys = new Set([...requiredOf(variant), ...Object.keys(given)]);
    for (const dependencies of valuesAt(variant, 'dependentRequired')) {
      const needs = new Map(Object.entries(dependencies ?? {}));
      for (const key of keys) for (const other of listOf(needs.get(key))) keys.add(String(other));
    }
    for (const key of [...fieldsOf(variant).keys(), 'other']) {
      if (keys.size < boundsOf(variant).low.value) keys.add(key);
    }
    const entries = [...keys].map((key) => [
      key,
      Object.hasOwn(given, key) ? given[key] : this.some(valueAt(variant, key), 1)[0],
    ]);
    return entries.some(([, value]) => value === undefined) ? [] : [Object.fromEntries(entries)];
  }

  /** Objects with the given fields: the smallest, and then fuller ones in case a condition asks for more. */
  *objectsWith(variant: Variant, given: JsonObject): Generator<JsonObject> {
    yield* this.object(variant, given);
    if (!hasHiddenLimits(variant)) return;
    const all = this.#oneOfEach(variant);
    yield* this.object(variant, { ...Object.fromEntries(all), ...given });
    for (const [key, value] of all) yield* this.object(variant, { [key]: value, ...given });
  }

  /** An array of that length, or of the shortest that is allowed. Returns none if that can't be made. */
  array(variant: Variant, wanted: number): unknown[][] {
    const length = Math.max(wanted, boundsOf(variant).low.value);
    if (length > Math.min(MAX_ITEMS, mostItems(variant))) return [];
    const items = Array.from({ length }, (_, index) => {
      if (!hasUniqueItems(variant) || index === 0) return this.some(itemAt(variant, index), 1)[0];
      const others = this.some(itemAt(variant, index), Math.min(index + 1, SAMPLES_PER_PART));
      const [first] = others;
      return others[index] ?? (typeof first === 'number' ? 1000 + index + first : `${first}${index}`);
    });
    return items.includes(undefined) ? [] : [items];
  }

  /** Up to that many different values of a set. */
  some(set: ValueSet, most: number): unknown[] {
    if (this.#open.has(set)) return [];
    this.#open.add(set);
    const found = new Set<unknown>();
    for (const variant of set.variants) {
      const share = Math.min(most, found.size + Math.ceil(most / set.variants.length));
      for (const value of found.size < share ? this.samples(variant) : []) {
        this.#partsLeft -= typeof value === 'string' ? 1 + value.length / CHARS_PER_PART : 1;
        if (this.#partsLeft < 0) break;
        const isDoubtful = hasHiddenLimits(variant) || this.#hints.includes(value);
        if (!isDoubtful || set.accepts(value)) found.add(value);
        if (found.size >= share) break;
      }
    }
    this.#open.delete(set);
    return [...found];
  }

  /** Fewer values are tried at each level, or their number would grow with every level. */
  #manyOf(set: ValueSet): unknown[] {
    return this.some(set, Math.ceil(SAMPLES_PER_PART / (this.#open.size + 1) ** 2));
  }

  #oneOfEach(variant: Variant): [string, unknown][] {
    return [...fieldsOf(variant)].flatMap(([key, values]) =>
      this.some(values, 1).map((value): [string, unknown] => [key, value]),
    );
  }

  *#objects(variant: Variant): Generator<unknown> {
    if (--this.#partsLeft < 0) return;
    yield* this.object(variant);
    const fields = [...fieldsOf(variant)];
    const all = this.#oneOfEach(variant);
    for (const entry of all) yield* this.object(variant, Object.fromEntries([entry]));
    yield* this.object(variant, Object.fromEntries(all));
    if (knowsKey(variant, 'other')) fields.push(['other', valueAt(variant, 'other')]);
    for (const [key, values] of fields) {
      for (const value of this.#manyOf(values)) {
        yield* this.object(variant, { [key]: value });
        yield* this.object(variant, { ...Object.fromEntries(all), [key]: value });
      }
    }
  }

  *#arrays(variant: Variant): Generator<unknown> {
    if (--this.#partsLeft < 0) return;
    const tuple = tupleLength(variant);
    for (const length of new Set([Math.max(tuple, 1), 0, tuple + 1, tuple + 2]))
      yield* this.array(variant, length);
    for (let index = 0; index <= tuple && !isNothing(itemAt(variant, index)); index++) {
      for (const item of this.#manyOf(itemAt(variant, index))) {
        yield* this.array(variant, index + 1).map((items) => items.with(index, item));
      }
    }
  }
}

import type { JsonObject } from '../../base/json.ts';
import type { Gap } from './gap.ts';
import { limitsType, perVariant, type Variant } from './variant.ts';

/** Remembers the gaps of each pair of objects or arrays, so that shared and recursive parts are compared once. */
export class PairCache {
  readonly #gaps = new Map<string, Gap[] | 'open'>();
  /** The keys of `#gaps`, oldest first. */
  readonly #order: string[] = [];
  readonly #ids = new Map<JsonObject, number>();
  #assumptions = 0;

  /** A pair that is met inside itself is assumed to have no gaps there. Any that it has are found outside. */
  gapsOf(first: Variant, second: Variant, compare: () => Gap[]): Gap[] {
    const key = `${this.#keyOf(first)} ${this.#keyOf(second)}`;
    const known = this.#gaps.get(key);
    if (known === 'open') this.#assumptions++;
    if (known) return known === 'open' ? [] : known;
    this.#gaps.set(key, 'open');
    this.#order.push(key);
    const gaps = compare();
    this.#gaps.set(key, gaps);
    return gaps;
  }

  /** For a comparison whose gaps may go unreported. If it fails, what rested on an assumption is forgotten. */
  trial(compare: () => Gap[], succeeds: (gaps: Gap[]) => boolean): Gap[] {
    const [size, assumptions] = [this.#order.length, this.#assumptions];
    const gaps = compare();
    if (this.#assumptions > assumptions && !succeeds(gaps)) {
      for (const key of this.#order.splice(size)) this.#gaps.delete(key);
    }
    return gaps;
  }

  /** The same for every reference to one subschema, whatever description each of them adds. */
  readonly #keyOf = perVariant(({ type, parts, excluded, source }): string => {
    const limiting = parts.filter((part) => part === source.root || limitsType(part, type));
    for (const part of limiting) if (!this.#ids.has(part)) this.#ids.set(part, this.#ids.size);
    return `${type}:${limiting.map((part) => this.#ids.get(part))}:${excluded.length}`;
  });
}

import type { JsonObject } from '../base/json.ts';
import { excerpt } from '../base/text.ts';
import type { Entries } from './drafts.ts';
import { KEYWORDS, type Schema } from './keywords.ts';
import { keysOf, loopsAmong, pointerOf, refTo, roomInDefs, schemaAt, splitRef } from './refs.ts';

/** A subschema's JSON Pointer in the original and in the copy, and the URI that its references start from. */
export interface Place {
  from: string;
  to: string;
  base: string;
}

type Copy = (schema: Schema, place: Place) => Schema;

/** Keeps `$ref`s pointing at the right subschemas while a schema is copied and its keywords move. */
export class Links {
  /** Maps a pointer in the original to the pointer in the copy. */
  readonly #moves = new Map<string, string>();
  /** Maps the URI of an `$id` or an anchor to that subschema's pointer in the original. */
  readonly #names = new Map<string, string>();
  readonly #refs = new Map<JsonObject, { ref: string; path: string; base: string }>();

  noteMove({ from, to }: Place): void {
    this.#moves.set(from, to);
  }

  /** Records a subschema's `$id` and anchors. Returns its place with the base URI that its `$id` sets. */
  noteNames(entries: Entries, place: Place): Place {
    this.noteMove(place);
    const id = entries.get('$id')?.value;
    const own = typeof id === 'string' ? splitRef(id, place.base) : undefined;
    const base = own?.document ?? place.base;
    if (!this.#names.has(base)) this.#names.set(base, place.from);
    for (const anchor of [
      own?.fragment,
      entries.get('$anchor')?.value,
      entries.get('$dynamicAnchor')?.value,
    ]) {
      if (anchor) this.#names.set(`${base}#${anchor}`, place.from);
    }
    return { ...place, base };
  }

  noteRef(node: JsonObject, path: string, base: string): void {
    if (typeof node.$ref === 'string') this.#refs.set(node, { ref: node.$ref, path, base });
  }

  /** Points every reference in `root` at the copy of its target. Removes and returns those that have none. */
  connect(original: JsonObject, root: JsonObject, copy: Copy): { path: string; problem: string }[] {
    const problems = new Map<JsonObject, string>();
    for (const [node, { ref, base }] of this.#refs) {
      const { document, fragment } = splitRef(ref, base);
      const from = this.#locate(document, fragment);
      const to =
        from === undefined ? from : (this.#moves.get(from) ?? adopt(original, root, from, document, copy));
      if (to === undefined) {
        delete node.$ref;
        problems.set(node, this.#names.has(document) ? 'points at nothing' : 'is outside this schema');
      } else if (!ref.startsWith('#') || pointerOf(node) !== to) node.$ref = refTo(to);
    }
    for (const node of loopsAmong(this.#refs.keys(), root)) {
      delete node.$ref;
      problems.set(node, 'only leads back to itself');
    }
    return [...this.#refs]
      .filter(([node]) => problems.has(node))
      .map(([node, { ref, path }]) => ({
        path,
        problem: `The $ref "${excerpt(ref, 80)}" ${problems.get(node)}`,
      }));
  }

  #locate(document: string, fragment: string): string | undefined {
    const start = this.#names.get(document);
    if (start === undefined || fragment === '' || fragment === '/') return start;
    return fragment.startsWith('/') ? start + fragment : this.#names.get(`${document}#${fragment}`);
  }
}

/** Moves into `$defs` a target that the copy lacks, such as one under OpenAPI's `components`. */
function adopt(
  original: JsonObject,
  root: JsonObject,
  from: string,
  base: string,
  copy: Copy,
): string | undefined {
  const target = schemaAt(original, from);
  if (target === undefined) return undefined;
  const keys = keysOf(from);
  const [holder = ''] = keys;
  if (!KEYWORDS.has(holder)) delete root[holder];
  const { defs, name } = roomInDefs(root, keys.join('.').replace(/[^\w.]/g, '_'));
  const to = `/$defs/${name}`;
  defs[name] = copy(target, { from, to, base });
  return to;
}

import { isObject, type JsonObject } from '../base/json.ts';
import { subschemasOf } from '../schema/keywords.ts';
import { keysOf, pointerOf } from '../schema/refs.ts';

/** The keywords under which a schema keeps its definitions. */
export const STORES = ['$defs', 'definitions'];

/** The root's definitions that no `$ref` reaches, each as its store and its name. */
export function unusedDefinitions(root: JsonObject): [store: string, name: string][] {
  const stores = STORES.filter((store) => isObject(root[store]));
  if (stores.length === 0) return [];
  const unused = new Map(stores.map((store) => [store, new Map(Object.entries(root[store] ?? {}))]));
  const reached: unknown[] = [{ ...root, ...Object.fromEntries(stores.map((store) => [store, {}])) }];
  for (const schema of reached) {
    for (const node of subschemasOf(schema).keys()) {
      // A reference by anchor or by id could lead to any of them.
      if (!/^#($|\/)/.test(String(node.$ref ?? node.$dynamicRef ?? '#'))) return [];
      const [store = '', name = ''] = keysOf(pointerOf(node) ?? '');
      const definitions = unused.get(store);
      if (definitions?.has(name)) reached.push(definitions.get(name));
      definitions?.delete(name);
    }
  }
  return [...unused].flatMap(([store, left]) =>
    Array.from(left.keys(), (name): [string, string] => [store, name]),
  );
}

/** Some servers repeat all of their definitions in every tool, which costs tokens in every request. */
export function withoutUnusedDefinitions(root: JsonObject): JsonObject {
  const unused = unusedDefinitions(root);
  const slim = { ...root };
  for (const store of STORES.filter((keyword) => keyword in root)) {
    const names = new Set(unused.filter(([holder]) => holder === store).map(([, name]) => name));
    const kept = Object.entries(root[store] ?? {}).filter(([name]) => !names.has(name));
    if (kept.length > 0) slim[store] = Object.fromEntries(kept);
    else delete slim[store];
  }
  return slim;
}

import { isObject } from '../../base/json.ts';
import { excerpt, nearest } from '../../base/text.ts';
import type { SchemaNode } from '../../schema/node.ts';

const MAX_TYPOS = 5;

/** Says that an object has no such key, and what was probably meant. The key may go on after a dot. */
export function noSuchKey(key: string, parent: SchemaNode): string {
  const { keys, parameter } = parent;
  const path = parameter.name === '' ? '' : `${parameter.name}.`;
  const [first = key] = key.split('.', 1);
  const nearFirst = nearest(first, keys);
  const meant =
    nearest(key, keys) ?? (nearFirst === undefined ? undefined : nearFirst + key.slice(first.length));
  const known = `${path ? `The fields of ${parameter.name}` : 'The parameters'} are: ${excerpt(keys.join(', '), 300)}.`;
  const hint = meant === undefined ? known : `Did you mean ${excerpt(path + meant, 200)}?`;
  return `There is no parameter "${excerpt(path + key, 80)}". ${keys.length === 0 ? 'It takes none.' : hint}`;
}

/** A message for each key, at any depth of a JSON value, that its schema does not have. */
export function typosIn(value: unknown, top: SchemaNode): string[] {
  const typos: string[] = [];
  const holdsKeys = (inner: unknown): boolean => typeof inner === 'object' && inner !== null;

  function visit(inner: unknown, node: SchemaNode): void {
    if (typos.length >= MAX_TYPOS) return;
    if (Array.isArray(inner) && node.is('array')) {
      for (const [index, item] of inner.entries()) if (holdsKeys(item)) visit(item, node.item(index));
    } else if (isObject(inner)) {
      const unknown = node.unknownKeys(Object.keys(inner)).slice(0, MAX_TYPOS - typos.length);
      typos.push(...unknown.map((key) => noSuchKey(key, node)));
      for (const [key, field] of Object.entries(inner)) if (holdsKeys(field)) visit(field, node.field(key));
    }
  }
  visit(value, top);
  return typos;
}

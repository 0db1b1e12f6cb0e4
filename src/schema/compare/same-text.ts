import { fingerprint } from '../../base/json.ts';
import { subschemasOf } from '../keywords.ts';
import { targetOf } from '../refs.ts';
import type { ValueSet } from './variant.ts';

/** Whether two sets are written alike, with all that they refer to. It decides what can't be reasoned about. */
export function haveSameText(a: ValueSet, b: ValueSet): boolean {
  return textOf(a) === textOf(b);
}

function textOf({ schemas, source }: ValueSet): string {
  const reached = new Set(schemas);
  for (const schema of reached) {
    for (const node of subschemasOf(schema).keys())
      if ('$ref' in node) reached.add(targetOf(node, source.root));
  }
  return fingerprint([...reached]);
}

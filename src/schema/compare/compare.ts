import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../base/json.ts';
import { subschemasOf } from '../keywords.ts';
import { keysOf } from '../refs.ts';
import { type Upgraded, upgradeSchema } from '../upgrade.ts';
import { Comparison } from './comparison.ts';
import { findProof, type Gap } from './gap.ts';
import { SchemaSource } from './source.ts';
import type { ValueSet } from './variant.ts';

export interface SchemaComparison {
  /** What only the old schema accepts or declares, and each changed description or default. */
  lost: Gap[];
  /** What only the new schema accepts or declares. */
  gained: Gap[];
  /** Set if a part that could not be read may have changed, so that the gaps are not the whole story. */
  isIncomplete: boolean;
  /** Looks for a value that shows a lost gap: Ajv finds it valid by the old schema, and invalid by the new. */
  findExample(gap: Gap): unknown;
}

/** Compares two JSON Schemas of any draft by the values that they accept, and not by how they are written. */
export function compareSchemas(before: JsonObject, after: JsonObject): SchemaComparison {
  if (isDeepStrictEqual(before, after))
    return { lost: [], gained: [], isIncomplete: false, findExample: () => {} };
  const [old, now] = [read(before), read(after)];
  const lost = new Comparison('old-to-new').gaps(old.values, now.values);
  const gained = new Comparison('new-to-old').gaps(now.values, old.values);
  const isIncomplete =
    old.source.isTooSlow || now.source.isTooSlow || !isDeepStrictEqual(old.unread, now.unread);
  return { lost, gained, isIncomplete, findExample: (gap) => findProof(gap, old.values, now.values) };
}

function read(original: JsonObject): { source: SchemaSource; values: ValueSet; unread: unknown[] } {
  const upgraded = upgradeSchema(original);
  const source = new SchemaSource(upgraded.schema);
  return { source, values: source.valuesOf([upgraded.schema]), unread: unreadParts(original, upgraded) };
}

/** What the upgrade left out of a broken schema: each broken keyword, and with it all of the conditions. */
function unreadParts(original: JsonObject, { faults }: Upgraded): unknown[] {
  const broken = faults
    .filter(({ loss }) => loss)
    .map(({ path }) => [path, keysOf(path).reduce((value: unknown, key) => Object(value)[key], original)]);
  if (broken.length === 0) return [];
  const conditions = ['oneOf', 'not', 'if', 'maxContains', 'unevaluatedItems', 'unevaluatedProperties'];
  const hasConditions = [...subschemasOf(original).keys()].some((node) =>
    conditions.some((name) => name in node),
  );
  return hasConditions ? [original] : broken;
}

import { isObject, type JsonObject } from '../base/json.ts';
import { isStringList, KEYWORDS } from './keywords.ts';

export type Draft = 4 | 7 | 2019 | 2020;

/** A schema object's keywords by their names in 2020-12. `from` is the name that the author wrote. */
export type Entries = Map<string, { value: unknown; from: string }>;

/** Called for each construct that 2020-12 forbids, but not for those that it merely spells differently. */
type OnRewrite = (keyword: string, message: string) => void;

const SINCE_2019 = /^(dependent(Required|Schemas)|unevaluated(Items|Properties)|(min|max)Contains)$/;

/** Drafts 3 and 6 are read as 4 and 7, from which they differ in nothing that we rewrite. */
export function draftOf(schema: JsonObject): Draft {
  const uri = typeof schema.$schema === 'string' ? schema.$schema : '';
  if (/draft-0[34]/.test(uri)) return 4;
  if (/draft-0[67]/.test(uri)) return 7;
  return uri.includes('2019-09') ? 2019 : 2020;
}

/**
 * One schema object's keywords as 2020-12 spells them. An old construct is understood whatever draft is
 * declared, since most servers that use one declare none.
 */
export function modernEntries(node: JsonObject, draft: Draft, onRewrite: OnRewrite): Entries {
  const entries: Entries = new Map();
  for (const [from, value] of Object.entries(node)) {
    if (value !== undefined && !isIgnored(from, node, draft)) entries.set(from, { value, from });
  }
  rewriteTuple(entries, onRewrite);
  rewriteBound(entries, 'exclusiveMinimum', 'minimum', onRewrite);
  rewriteBound(entries, 'exclusiveMaximum', 'maximum', onRewrite);
  rewriteRequired(entries, onRewrite);
  rewriteDependencies(entries);
  if (draft === 4) rename(entries, 'id', '$id');
  rename(entries, '$recursiveRef', '$ref');
  rename(entries, '$dynamicRef', '$ref');
  if (entries.delete('$recursiveAnchor')) {
    onRewrite('$recursiveAnchor', '$recursiveAnchor belongs to draft 2019-09. We used a plain $ref instead.');
  }
  entries.delete('$vocabulary');
  return entries;
}

/** A keyword that the declared draft ignores must not start to refuse values under 2020-12. */
function isIgnored(name: string, node: JsonObject, draft: Draft): boolean {
  if (draft === 2020) return false;
  if (name === 'prefixItems') return true;
  if (draft === 2019) return false;
  const constrains = name === 'dependencies' || (KEYWORDS.has(name) && !KEYWORDS.get(name)?.inert);
  return constrains && (SINCE_2019.test(name) || (typeof node.$ref === 'string' && name !== '$ref'));
}

function rename(entries: Entries, from: string, to: string): void {
  const entry = entries.get(from);
  entries.delete(from);
  if (entry && !entries.has(to)) entries.set(to, entry);
}

function rewriteTuple(entries: Entries, onRewrite: OnRewrite): void {
  const items = entries.get('items')?.value;
  if (!Array.isArray(items)) return;
  if (items.length === 0) entries.delete('items');
  rename(entries, 'items', 'prefixItems');
  rename(entries, 'additionalItems', 'items');
  onRewrite('items', 'An array in "items" is not valid in draft 2020-12. We rewrote it as "prefixItems".');
}

function rewriteBound(entries: Entries, exclusive: string, bound: string, onRewrite: OnRewrite): void {
  const isExclusive = entries.get(exclusive)?.value;
  if (typeof isExclusive !== 'boolean') return;
  entries.delete(exclusive);
  if (isExclusive) rename(entries, bound, exclusive);
  onRewrite(exclusive, `"${exclusive}" is a number in draft 2020-12, not true or false. We rewrote it.`);
}

function rewriteRequired(entries: Entries, onRewrite: OnRewrite): void {
  if (typeof entries.get('required')?.value === 'boolean') {
    entries.delete('required');
    onRewrite('required', '"required" is an array of names on the object, not true or false. We rewrote it.');
  }
  const properties = entries.get('properties')?.value;
  const listed = entries.get('required')?.value ?? [];
  if (!isObject(properties) || !isStringList(listed)) return;
  const marked = Object.entries(properties).filter(([, child]) => isObject(child) && child.required === true);
  if (marked.length === 0) return;
  entries.set('required', {
    value: [...new Set([...listed, ...marked.map(([name]) => name)])],
    from: 'required',
  });
}

function rewriteDependencies(entries: Entries): void {
  const entry = entries.get('dependencies');
  if (!entry) return;
  if (!isObject(entry.value)) {
    rename(entries, 'dependencies', 'dependentSchemas');
    return;
  }
  entries.delete('dependencies');
  for (const name of ['dependentRequired', 'dependentSchemas']) {
    const part = Object.entries(entry.value).filter(
      ([, value]) => Array.isArray(value) === (name === 'dependentRequired'),
    );
    if (part.length > 0 && !entries.has(name)) {
      entries.set(name, { ...entry, value: Object.fromEntries(part) });
    }
  }
}

/**
 * Removes the keywords that can refuse more values once a broken part of the schema has been dropped. For
 * example, two `oneOf` branches that each lost a `$ref` both match everything, so the `oneOf` accepts nothing.
 */
export function loosen(entries: Entries): void {
  rename(entries, 'oneOf', 'anyOf');
  for (const name of [
    'not',
    'if',
    'then',
    'else',
    'maxContains',
    'unevaluatedItems',
    'unevaluatedProperties',
  ]) {
    entries.delete(name);
  }
}

import { isObject, type JsonObject, listOf } from '../base/json.ts';
import { targetOf } from './refs.ts';

/** Limits on what is read for one value, so that references which multiply can't make the work explode. */
const MAX_PARTS = 50;
const MAX_BRANCHES = 1000;

/** A simplified schema that can be read without its root. It serves to type and show values, not to validate. */
export interface Outline {
  /** References are resolved, unions are one flat `anyOf`, and null is taken out, in an array's items too. */
  schema: JsonObject;
  nullable: boolean;
}

export function outliner(root: JsonObject): (node: unknown) => Outline {
  const items = new Map<unknown, JsonObject>();
  const outlineItem = (item: unknown): JsonObject => {
    const schema = items.get(item) ?? shallowOutline(item, root).schema;
    items.set(item, schema);
    return schema;
  };
  const withItems = (branch: JsonObject): JsonObject => ({
    ...branch,
    ...(isObject(branch.items) && { items: outlineItem(branch.items) }),
    ...(Array.isArray(branch.prefixItems) && { prefixItems: branch.prefixItems.map(outlineItem) }),
  });
  return (node) => outline(node, root, withItems);
}

/** An outline whose items are left as the author wrote them. */
export function shallowOutline(node: unknown, root: JsonObject): Outline {
  return outline(node, root, (branch) => branch);
}

/** The members of a union as the author wrote them. There are none if the node has properties of its own. */
export function alternativesOf(node: unknown, root: JsonObject): JsonObject[] {
  const seen = new Set<unknown>();
  const expand = (member: unknown): JsonObject[] => {
    if (!isObject(member) || seen.has(member) || seen.size > MAX_BRANCHES) return [];
    seen.add(member);
    const { anyOf, oneOf, properties } = merged(member, root);
    const inner = properties ? [] : listOf(anyOf ?? oneOf);
    return inner.length > 0 ? inner.flatMap(expand) : [member];
  };
  return expand(node).filter((member) => member !== node);
}

function outline(node: unknown, root: JsonObject, finish: (branch: JsonObject) => JsonObject): Outline {
  const { anyOf, oneOf, ...top } = merged(node, root);
  const all = leavesOf(listOf(anyOf ?? oneOf), root);
  const branches = all.filter((branch) => branch.type !== 'null');
  const nullable = [top, ...all].some(
    ({ type, nullable }) => nullable === true || listOf(type).includes('null'),
  );
  const [only] = branches;
  const schema =
    branches.length > 1 ? { ...top, anyOf: branches.map(withoutNull).map(finish) } : { ...only, ...top };
  return { schema: finish(withoutNull(schema)), nullable };
}

/** The node with the keywords of its `$ref` and `allOf` merged in. Where they conflict, the nearest wins. */
function merged(node: unknown, root: JsonObject): JsonObject {
  const parts = new Set([node].filter(isObject));
  let result: JsonObject = {};
  for (const part of parts) {
    const { $ref, allOf, ...own } = part;
    result = { ...own, ...result };
    for (const next of [targetOf(part, root), ...listOf(allOf)]) {
      if (isObject(next) && parts.size < MAX_PARTS) parts.add(next);
    }
  }
  return result;
}

function leavesOf(branches: unknown[], root: JsonObject): JsonObject[] {
  const seen = new Set<unknown>();
  const expand = (branch: unknown): JsonObject[] => {
    if (branch === false || seen.has(branch)) return [];
    if (seen.size > MAX_BRANCHES) return [{}];
    seen.add(branch);
    const schema = merged(branch, root);
    const inner = listOf(schema.anyOf ?? schema.oneOf);
    return inner.length > 0 ? inner.flatMap(expand) : [schema];
  };
  return branches.flatMap(expand);
}

function withoutNull(schema: JsonObject): JsonObject {
  const types = listOf(schema.type).filter((type) => type !== 'null');
  return types.length === 0 ? schema : { ...schema, type: types.length === 1 ? types[0] : types };
}

/** The alternatives of an outline, each with at most one `type`. One with none takes any value. */
export function branchesOf(schema: JsonObject): JsonObject[] {
  const { anyOf, oneOf, ...shared } = schema;
  const listed = listOf(anyOf ?? oneOf).filter(isObject);
  return (listed.length > 0 ? listed : [{}]).flatMap((branch) => {
    const whole = { ...shared, ...branch };
    const types = listOf(whole.type ?? impliedType(whole));
    return types.length === 0 ? [whole] : types.map((type) => ({ ...whole, type }));
  });
}

function impliedType(schema: JsonObject): string | undefined {
  if (schema.properties) return 'object';
  return schema.items || schema.prefixItems ? 'array' : undefined;
}

/** The values that an outline allows, if it lists them all. */
export function choicesOf(schema: JsonObject): unknown[] | undefined {
  const lists = branchesOf(schema).map((branch) => ('const' in branch ? [branch.const] : branch.enum));
  return lists.every(Array.isArray) ? [...new Set(lists.flat())] : undefined;
}

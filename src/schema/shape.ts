import { isObject, type JsonObject, listOf } from '../base/json.ts';
import { isSchema, isStringList, type Schema } from './keywords.ts';
import { targetOf } from './refs.ts';

/** What a schema asks of one property. It refers to the author's subschemas, so it can't outgrow the schema. */
export interface PropertyRules {
  /** The value matches each of these. */
  all: Set<Schema>;
  /** It also matches one of these, if there are any, unless `open`. */
  any: Set<Schema>;
  /** Some branch lets the property through without describing it. */
  open: boolean;
}

/** The objects that a schema accepts, and perhaps more, described without `$ref`, `allOf`, `anyOf` or `oneOf`. */
export interface Shape {
  /** Missing when no part of the schema has `properties`. */
  fields?: Map<string, PropertyRules>;
  required: Set<string>;
  /** The `additionalProperties` and `patternProperties` that hold for every other key. */
  others: JsonObject;
}

const ANY_OBJECT: Shape = { required: new Set(), others: {} };
/** References can chain without nesting. A schema that is further down than this counts as any object. */
const MAX_LEVELS = 100;

/** The shape of an upgraded schema, or of one of its subschemas. */
export function shapeOf(root: JsonObject, start: unknown = root): Shape {
  const known = new Map<JsonObject, Shape>();

  function visit(node: unknown, level: number): Shape {
    if (!isObject(node) || level > MAX_LEVELS) return ANY_OBJECT;
    const seen = known.get(node);
    if (seen) return seen;
    known.set(node, ANY_OBJECT); // A cycle that comes back here finds this, and stops.
    const below = (child: unknown): Shape => visit(child, level + 1);
    const conditional = [node.then, node.else, ...Object.values(node.dependentSchemas ?? {})].filter(
      isObject,
    );
    const shape = intersect([
      ownShape(node),
      ...[targetOf(node, root), ...listOf(node.allOf)].map(below),
      ...[node.anyOf, node.oneOf].map((branches) => unite(listOf(branches).filter(allowsObjects).map(below))),
      unite([ANY_OBJECT, ...conditional.map(below)]),
    ]);
    known.set(node, shape);
    return shape;
  }
  return visit(start, 0);
}

/** Whether a schema says explicitly that it takes keys beyond its `properties`. */
export function allowsOthers({
  additionalProperties,
  patternProperties,
  unevaluatedProperties,
}: JsonObject): boolean {
  return Boolean(additionalProperties ?? unevaluatedProperties) || patternProperties !== undefined;
}

/** One schema for the field. An open field keeps its alternatives as a hint, beside one that takes anything. */
export function fieldSchema({ all, any, open }: PropertyRules): Schema {
  const alternatives = distinct(open ? [...any, {}] : any);
  const parts = distinct([...all, ...(alternatives.length > 1 ? [{ anyOf: alternatives }] : alternatives)]);
  return parts.length > 1 ? { allOf: parts } : (parts[0] ?? {});
}

function distinct(schemas: Iterable<Schema>): Schema[] {
  const list = [...schemas];
  return list.length < 2
    ? list
    : [...new Map(list.map((schema) => [JSON.stringify(schema), schema])).values()];
}

function allowsObjects(node: unknown): boolean {
  return node === true || (isObject(node) && listOf(node.type ?? 'object').includes('object'));
}

function isClosed({ others }: Shape): boolean {
  return others.additionalProperties === false && !allowsOthers(others);
}

function ownShape(node: JsonObject): Shape {
  const { properties, required, patternProperties } = node;
  const additionalProperties = node.additionalProperties ?? (node.unevaluatedProperties ? true : undefined);
  const toField = ([name, schema]: [string, unknown]): [string, PropertyRules] => [
    name,
    { all: new Set([schema].filter(isSchema)), any: new Set(), open: false },
  ];
  return {
    fields: isObject(properties) ? new Map(Object.entries(properties).map(toField)) : undefined,
    required: new Set(isStringList(required) ? required : []),
    others: {
      ...(additionalProperties === undefined ? {} : { additionalProperties }),
      ...(patternProperties === undefined ? {} : { patternProperties }),
    },
  };
}

function intersect(parts: Shape[]): Shape {
  const shapes = [...new Set(parts)].filter((shape) => shape !== ANY_OBJECT);
  if (shapes.length < 2) return shapes[0] ?? ANY_OBJECT;
  const strictest = shapes.find(isClosed) ?? shapes.find(({ others }) => allowsOthers(others));
  return {
    fields: mergeFields(shapes, (fields) => {
      const choice =
        fields.find(({ any, open }) => any.size > 0 && !open) ?? fields.find(({ any }) => any.size > 0);
      return { any: new Set(), open: false, ...choice, all: new Set(fields.flatMap(({ all }) => [...all])) };
    }),
    required: new Set(shapes.flatMap(({ required }) => [...required])),
    others: strictest?.others ?? {},
  };
}

function unite(branches: Shape[]): Shape {
  const shapes = [...new Set(branches)];
  const [first = ANY_OBJECT] = shapes;
  if (shapes.length < 2) return first;
  const unclosed = shapes.filter((shape) => !isClosed(shape));
  const takesOthers = shapes.some(({ others }) => allowsOthers(others));
  return {
    fields: mergeFields(shapes, (fields, name) => ({
      all: new Set(),
      any: new Set(fields.flatMap(({ all, any }) => [...(all.size > 0 ? all : any)])),
      open:
        fields.some(({ all, open }) => open && all.size === 0) ||
        unclosed.some((shape) => !shape.fields?.has(name)),
    })),
    required: new Set(
      [...first.required].filter((name) => shapes.every(({ required }) => required.has(name))),
    ),
    others: takesOthers || unclosed.length === 0 ? { additionalProperties: takesOthers } : {},
  };
}

function mergeFields(
  shapes: Shape[],
  merge: (fields: PropertyRules[], name: string) => PropertyRules,
): Shape['fields'] {
  if (!shapes.some(({ fields }) => fields)) return undefined;
  const byName = new Map<string, PropertyRules[]>();
  for (const [name, field] of shapes.flatMap(({ fields }) => [...(fields ?? [])])) {
    const group = byName.get(name) ?? [];
    group.push(field);
    byName.set(name, group);
  }
  return new Map(Array.from(byName, ([name, fields]) => [name, merge(fields, name)]));
}

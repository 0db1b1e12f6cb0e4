import { isObject, type JsonObject, listOf } from '../base/json.ts';
import { alternativesOf, branchesOf, outliner, shallowOutline } from './outline.ts';
import { type Parameter, toParameter } from './parameters.ts';
import { allowsOthers, fieldSchema, type Shape, shapeOf } from './shape.ts';
import { upgradeSchema } from './upgrade.ts';

const STRUCTURE_KEYWORDS = [
  'properties',
  'required',
  'additionalProperties',
  'patternProperties',
  'prefixItems',
  'items',
];

/**
 * One place in the values that a schema describes: the whole value, a field of it, or an item of a list.
 * Children are made on demand, through `$ref`, `allOf` and unions, so a recursive schema does no harm.
 */
export class SchemaNode {
  /** The last step of the way here: a property's name, or an index. */
  readonly key: string;
  readonly #path: string;
  readonly #required: boolean;
  readonly #schema: unknown;
  readonly #root: JsonObject;
  #parameter?: Parameter;
  #knownShape?: Shape;

  static of(schema: JsonObject): SchemaNode {
    const root = upgradeSchema(schema).schema;
    return new SchemaNode(root, root, { key: '', path: '', required: true });
  }

  private constructor(
    schema: unknown,
    root: JsonObject,
    at: { key: string; path: string; required: boolean },
  ) {
    this.#schema = schema;
    this.#root = root;
    this.key = at.key;
    this.#path = at.path;
    this.#required = at.required;
  }

  /** Its `name` is the dotted path from the top, such as `patch.status`. */
  get parameter(): Parameter {
    this.#parameter ??= toParameter(this.#path, this.#required, outliner(this.#root)(this.#schema));
    return this.#parameter;
  }

  /** The names of the properties that the schema declares here. */
  get keys(): string[] {
    return [...(this.#shape.fields?.keys() ?? [])];
  }

  get fields(): SchemaNode[] {
    return this.keys.map((key) => this.field(key));
  }

  /** The same text for two nodes whose parts are declared alike, as they are at each level of a recursion. */
  get fingerprint(): string {
    const { fields = [], required } = this.#shape;
    return JSON.stringify([
      Array.from(fields, ([key, field]) => [key, required.has(key), fieldSchema(field)]),
      this.#branches.map((branch) => STRUCTURE_KEYWORDS.map((keyword) => branch[keyword])),
    ]);
  }

  /** The members of a union, unless they only add to properties that all of them share. */
  get alternatives(): SchemaNode[] {
    const at = { key: this.key, path: this.#path, required: this.#required };
    return alternativesOf(this.#schema, this.#root).map((member) => new SchemaNode(member, this.#root, at));
  }

  declares(key: string): boolean {
    return this.#shape.fields?.has(key) === true || this.#shape.required.has(key);
  }

  /** Whether the schema names this type, alone or in a union. */
  is(type: 'object' | 'array'): boolean {
    return this.#branches.some((branch) => branch.type === type);
  }

  /** Whether the value may have this type. A schema that names no type allows every one. */
  allows(type: 'object' | 'array'): boolean {
    const { schema, choices } = this.parameter;
    return !choices && branchesOf(schema).some((branch) => (branch.type ?? type) === type);
  }

  /** A declared property, or else what the schema says of any other key. */
  field(key: string): SchemaNode {
    const { fields, required, others } = this.#shape;
    const declared = fields?.get(key);
    if (declared) return this.#child(key, fieldSchema({ ...declared, open: false }), required.has(key));
    // A server's patterns are never run here, so the key may belong to any of them.
    const anyOf = [...Object.values(others.patternProperties ?? {}), others.additionalProperties ?? false];
    return this.#child(key, { anyOf }, required.has(key));
  }

  item(index: number): SchemaNode {
    const anyOf = this.#branches
      .filter(({ type }) => type === 'array')
      .map(({ prefixItems, items }) => listOf(prefixItems)[index] ?? items ?? {});
    return this.#child(String(index), anyOf.length === 1 && isObject(anyOf[0]) ? anyOf[0] : { anyOf }, true);
  }

  /** The keys that are not declared: none if the schema lists no properties here, or says that it takes others. */
  unknownKeys(keys: string[]): string[] {
    const { fields, others } = this.#shape;
    // `properties: {}` means "no arguments" at the top. Further down, generators write it for "any object".
    const isFreeForm =
      fields?.size === 0 && this.#schema !== this.#root && others.additionalProperties !== false;
    if (!fields || isFreeForm || allowsOthers(others)) return [];
    return keys.filter((key) => !this.declares(key));
  }

  get #branches(): JsonObject[] {
    return branchesOf(shallowOutline(this.#schema, this.#root).schema);
  }

  get #shape(): Shape {
    this.#knownShape ??= shapeOf(this.#root, this.#schema);
    return this.#knownShape;
  }

  #child(key: string, schema: unknown, required: boolean): SchemaNode {
    const path = this.#path === '' ? key : `${this.#path}.${key}`;
    return new SchemaNode(schema, this.#root, { key, path, required });
  }
}

import { isObject, type JsonObject, listOf } from '../base/json.ts';
import { alternativesOf, branchesOf, outliner, shallowOutline } from './outline.ts';
import { type Parameter, toParameter } from './parameters.ts';
import { allowsOthers, fieldSchema, type Shape, shapeOf } from './shape.ts';
import { upgradeSchema } from './upgrade.ts';

/**
 * One place in the values that a schema describes: the whole value, a field of it, or an item of a list.
 * Children are made on demand, through `$ref`, `allOf` and unions, so a recursive schema does no harm.
 */
export class SchemaNode {
  /** The last step of the way here: a property's name, or an index. */
  readonly key: string;
  /** Its `name` is the dotted path from the top, such as `patch.status`. */
  readonly parameter: Parameter;
  readonly #schema: unknown;
  readonly #root: JsonObject;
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
    this.parameter = toParameter(at.path, at.required, outliner(root)(schema));
  }

  /** The names of the properties that the schema declares here. */
  get keys(): string[] {
    return [...(this.#shape.fields?.keys() ?? [])];
  }

  get fields(): SchemaNode[] {
    return this.keys.map((key) => this.field(key));
  }

  /** The same text for two objects whose fields are declared alike, as they are at each level of a recursion. */
  get fingerprint(): string {
    const { fields = [], required } = this.#shape;
    return JSON.stringify(Array.from(fields, ([key, field]) => [key, required.has(key), fieldSchema(field)]));
  }

  /** The members of a union, unless they only add to properties that all of them share. */
  get alternatives(): SchemaNode[] {
    const { name: path, required } = this.parameter;
    return alternativesOf(this.#schema, this.#root).map(
      (branch) => new SchemaNode(branch, this.#root, { key: this.key, path, required }),
    );
  }

  declares(key: string): boolean {
    return this.#shape.fields?.has(key) === true || this.#shape.required.has(key);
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
    const anyOf = branchesOf(shallowOutline(this.#schema, this.#root).schema)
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

  get #shape(): Shape {
    this.#knownShape ??= shapeOf(this.#root, this.#schema);
    return this.#knownShape;
  }

  #child(key: string, schema: unknown, required: boolean): SchemaNode {
    const path = this.parameter.name === '' ? key : `${this.parameter.name}.${key}`;
    return new SchemaNode(schema, this.#root, { key, path, required });
  }
}

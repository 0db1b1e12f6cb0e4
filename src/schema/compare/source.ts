import { fingerprint, isObject, type JsonObject } from '../../base/json.ts';
import { subschemasOf } from '../keywords.ts';
import { compileSchema, subschemaValidators, type Validate } from '../validate.ts';
import { boundsOf, isEmptyRange } from './bounds.ts';
import { Expander, JSON_TYPES } from './branches.ts';
import { requiredOf, schemasAt } from './object-view.ts';
import {
  hasTypeOf,
  isPlain,
  isWholeType,
  type Source,
  toVariant,
  type ValueSet,
  type Variant,
} from './variant.ts';

/** The objects and arrays that are validated against one schema, so that every search for a witness ends. */
const MAX_CHECKS = 2000;

/** Reads the value sets of one upgraded schema, each when it is first asked for. */
export class SchemaSource implements Source {
  readonly root: JsonObject;
  readonly #expander: Expander;
  readonly #pointers: Map<JsonObject, string>;
  readonly #validatorAt: (pointer: string) => Validate;
  readonly #sets = new Map<string, ValueSet>();
  readonly #validators = new Map<unknown, { validate: Validate; verdicts: Map<string, boolean> }>();
  /** After one verdict that took too long, each further one could take as long. */
  #isTooSlow = false;
  #checksLeft = MAX_CHECKS;

  constructor(root: JsonObject) {
    this.root = root;
    this.#expander = new Expander(root);
    this.#pointers = subschemasOf(root);
    this.#validatorAt = subschemaValidators(root);
  }

  valuesOf(all: unknown[]): ValueSet {
    const schemas = all.filter((schema) => schema === false || isObject(schema));
    const key = JSON.stringify(schemas.map((schema) => isObject(schema) && this.#pointers.get(schema)));
    const known = this.#sets.get(key);
    if (known) return known;

    // A schema that is its own `not` finds this unfinished set, and learns nothing from it.
    const anything = { types: JSON_TYPES, parts: [], excluded: [], opaque: [] };
    const set: ValueSet = {
      schemas,
      variants: JSON_TYPES.map((type) => toVariant(anything, type, this)),
      isTooComplex: true,
      accepts: (value) => this.#accepts(set, value),
      source: this,
    };
    this.#sets.set(key, set);
    const branches = this.#expander.branchesOf(schemas);
    if (!branches) return set;
    const variants = branches
      .flatMap((branch) => branch.types.map((type) => toVariant(branch, type, this)))
      .filter((variant) => !this.#isEmpty(variant));
    return Object.assign(set, { variants, isTooComplex: false });
  }

  matches(pattern: string, text: string): boolean {
    return this.#verdict(pattern, () => compileSchema({ pattern }), text) === true;
  }

  /** Whether a pattern could not be run, so that `matches` may have been wrong. */
  get isTooSlow(): boolean {
    return this.#isTooSlow;
  }

  #isEmpty(variant: Variant): boolean {
    const { type, parts, choices } = variant;
    if (choices?.size === 0 || isEmptyRange(boundsOf(variant))) return true;
    if (
      type === 'object' &&
      [...requiredOf(variant)].some((key) => schemasAt(variant, key).includes(false))
    ) {
      return true;
    }
    return parts.some(({ not }) => {
      const refused = not === undefined ? undefined : this.valuesOf([not]);
      return (
        refused?.isTooComplex === false &&
        refused.variants.some((one) => one.type === type && isWholeType(one))
      );
    });
  }

  /** Most values are decided by their type and the lists of choices, with no need to compile anything. */
  #accepts(set: ValueSet, value: unknown): boolean | undefined {
    const { schemas, isTooComplex } = set;
    const text = fingerprint(value);
    const possibleIn = ({ variants }: ValueSet): Variant[] =>
      variants.filter((variant) => hasTypeOf(variant, value) && (variant.choices?.has(text) ?? true));
    const isSure = (variant: Variant): boolean =>
      isPlain({ ...variant, excluded: [] }) &&
      variant.excluded.every((schema) => possibleIn(this.valuesOf([schema])).length === 0);

    const possible = possibleIn(set);
    if (possible.length === 0) return false;
    if (!isTooComplex && possible.some(isSure)) return true;
    for (const schema of schemas) {
      const pointer = isObject(schema) ? this.#pointers.get(schema) : undefined;
      const verdict = pointer !== undefined && this.#verdict(schema, () => this.#validatorAt(pointer), value);
      if (verdict !== true) return verdict;
    }
    return true;
  }

  /** Samples share most of their parts, so each value is put to a validator once. */
  #verdict(key: unknown, compile: () => Validate, value: unknown): boolean | undefined {
    const validator = this.#validators.get(key) ?? { validate: compile(), verdicts: new Map() };
    this.#validators.set(key, validator);
    const text = JSON.stringify(value);
    if (!validator.verdicts.has(text) && !this.#isTooSlow) {
      if (typeof value === 'object' && value !== null && --this.#checksLeft < 0) return undefined;
      const { kind } = validator.validate(value);
      if (kind === 'timeout') this.#isTooSlow = true;
      else validator.verdicts.set(text, kind === 'valid');
    }
    return validator.verdicts.get(text);
  }
}

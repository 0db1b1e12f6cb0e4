import { createContext, Script } from 'node:vm';
import type { ErrorObject, ValidateFunction } from 'ajv';
import type { JsonObject } from '../base/json.ts';
import { excerpt } from '../base/text.ts';
import { createAjv, SCHEMA_KEY } from './ajv.ts';
import { refTo } from './refs.ts';
import { upgradeSchema } from './upgrade.ts';

/** `timeout` means that there is no verdict: Ajv ran out of time or stack, or gave up on the schema. */
export type Validation = { kind: 'valid' } | { kind: 'invalid'; problem: string } | { kind: 'timeout' };
export type Validate = (value: unknown) => Validation;

const COMPILE_LIMIT_MS = 5000;
const VALIDATE_LIMIT_MS = 1000;
const MAX_PROBLEMS = 3;

/**
 * Throws if the schema is broken. The upgrade finds that out at a fraction of Ajv's cost, so code is
 * generated only for the tools that are called.
 */
export function compileSchema(schema: JsonObject): Validate {
  const upgraded = upgradeSchema(schema);
  const fault = upgraded.faults.find(({ loss }) => loss);
  if (fault) throw new Error(`${fault.loss} (at ${excerpt(fault.path, 120)})`);
  return subschemaValidators(upgraded.schema)('');
}

/** Gives a validator for the subschema at any JSON Pointer in an upgraded schema. */
export function subschemaValidators(root: JsonObject): (pointer: string) => Validate {
  let ajv: ReturnType<typeof createAjv> | undefined;
  return (pointer) => {
    let compiled: { validate?: ValidateFunction } | undefined;
    return (value) => {
      compiled ??= {
        validate: withinLimits(COMPILE_LIMIT_MS, () => {
          ajv ??= createAjv(root);
          return ajv.getSchema(SCHEMA_KEY + refTo(pointer));
        }),
      };
      const { validate } = compiled;
      const valid = validate && withinLimits(VALIDATE_LIMIT_MS, () => validate(value));
      if (valid === undefined) return { kind: 'timeout' };
      return valid ? { kind: 'valid' } : { kind: 'invalid', problem: describe(validate?.errors ?? []) };
    };
  };
}

let sandbox: { context: JsonObject; script: Script } | undefined;

/** Only `vm` can interrupt running code, such as a pattern that backtracks for hours. */
function withinLimits<Result>(timeout: number, work: () => Result): Result | undefined {
  sandbox ??= { context: createContext(), script: new Script('work()') };
  sandbox.context.work = work;
  try {
    return sandbox.script.runInContext(sandbox.context, { timeout });
  } catch {
    return undefined;
  } finally {
    sandbox.context.work = undefined;
  }
}

/** Ajv stops at the first problem. There are several only when each branch of a union had its own. */
function describe(errors: ErrorObject[]): string {
  const specific = errors.filter(({ keyword }) => keyword !== 'anyOf' && keyword !== 'oneOf');
  const problems = new Set((specific.length > 0 ? specific : errors).slice(0, 100).map(describeOne));
  return [...problems].slice(0, MAX_PROBLEMS).join(', or ');
}

function describeOne({ instancePath, keyword, params, message }: ErrorObject): string {
  const where = excerpt(instancePath, 120) || 'the value';
  const quote = (value: unknown): string => excerpt(JSON.stringify(value), 80);
  const extra: unknown = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) return `${where} has the unexpected field ${quote(extra)}`;
  if (keyword === 'required') return `${where} lacks the required field ${quote(params.missingProperty)}`;
  if (keyword === 'false schema') return `${where} is not allowed`;
  return `${where} ${excerpt(message ?? 'is not valid', 160)}`;
}

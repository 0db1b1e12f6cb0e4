import { isObject } from '../base/json.ts';

/** The API refuses a request that has half of a surrogate pair anywhere in it. Each half becomes U+FFFD. */
export function withWellFormedText<Value extends object>(value: Value): Value {
  return hasBrokenText(value) ? JSON.parse(JSON.stringify(value, repair)) : value;
}

/** Such a half is all that `JSON.stringify` escapes in this range. */
function hasBrokenText(value: object): boolean {
  return /\\ud[89a-f]/.test(JSON.stringify(value));
}

function repair(_key: string, value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key.toWellFormed(), child]));
  }
  // Two broken names can repair into the same one, which a schema's `required` may not list twice.
  const hasBrokenName =
    Array.isArray(value) && value.some((item) => typeof item === 'string' && !item.isWellFormed());
  return hasBrokenName ? [...new Set(value.map((item) => repair('', item)))] : value;
}

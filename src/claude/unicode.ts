import { isObject } from '../base/json.ts';

/** The API refuses a request that has half of a surrogate pair anywhere in it. Each half becomes U+FFFD. */
export function wellFormedJson(value: object): string {
  const json = JSON.stringify(value);
  // `JSON.stringify` escapes nothing else in this range.
  return /\\ud[89a-f]/.test(json) ? JSON.stringify(value, repair) : json;
}

function repair(_key: string, value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key.toWellFormed(), child]));
  }
  // Two broken names can become the same name, which a schema's `required` may not list twice.
  const hasBrokenName =
    Array.isArray(value) && value.some((item) => typeof item === 'string' && !item.isWellFormed());
  return hasBrokenName ? [...new Set(value.map((item) => repair('', item)))] : value;
}

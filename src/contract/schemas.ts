import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../base/json.ts';
import type { Difference } from './change.ts';

export function compareInputs(before: JsonObject, after: JsonObject): Difference[] {
  if (isDeepStrictEqual(before, after)) return [];
  return [{ rule: 'undecided', path: '/inputSchema', message: 'The input schema changed.' }];
}

export function compareOutputs(before?: JsonObject, after?: JsonObject): Difference[] {
  if (isDeepStrictEqual(before, after)) return [];
  return [{ rule: 'undecided', path: '/outputSchema', message: 'The output schema changed.' }];
}

import { McpChatError } from '../base/errors.ts';
import { anySignal } from '../base/waiting.ts';

// Callers in plain JavaScript can pass anything, and a misread option must not pass in silence.

export function wholeNumber(name: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw misuse(name, `a whole number of ${least} or more`);
}

export function seconds(name: string, value: number): number {
  if (typeof value === 'number' && value > 0) return value;
  throw misuse(name, 'a number of seconds above 0');
}

export function oneOf<Choice>(name: string, value: Choice, choices: readonly Choice[]): Choice {
  if (choices.includes(value)) return value;
  throw misuse(name, `one of ${choices.join(', ')}`);
}

export function strings(name: string, value: string[] | undefined): string[] | undefined {
  if (value === undefined || value === null) return undefined;
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value;
  throw misuse(name, 'an array of strings');
}

export function checkFunctions(listeners: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(listeners)) {
    if (value && typeof value !== 'function') throw misuse(name, 'a function');
  }
}

/** Returns a signal that follows the caller's, so that our listeners don't pile up on theirs. */
export function ownSignal(signal: AbortSignal | undefined): AbortSignal {
  if (signal && typeof signal.aborted !== 'boolean') throw misuse('signal', 'an AbortSignal');
  return anySignal(signal || undefined);
}

export function misuse(name: string, expected: string): McpChatError {
  return new McpChatError('usage', `\`${name}\` must be ${expected}.`);
}

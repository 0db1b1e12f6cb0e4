import { hasText } from '../../base/content.ts';
import type { ReportFinding } from '../../base/findings.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import type { ToolResult } from './results.ts';

/** A JavaScript number holds any 15 digits, and exponents up to 308. */
const MAY_NOT_FIT = /[\d.]{16}|\d[eE][+-]?\d{3}/;

const sources = new WeakMap<JsonObject, string>();

/** Keeps the JSON text of an answer for as long as its result lives, if a number in it may have been rounded. */
export function keepSource(result: JsonObject, source: string): void {
  // The result of a modern task is inside the answer to `tasks/get`.
  const toolResult = 'structuredContent' in result ? result : result.result;
  if (isObject(toolResult) && MAY_NOT_FIT.test(source)) sources.set(toolResult, source);
}

/** Whether a 64-bit integer in it may have lost digits on its way into a JavaScript number. */
export function hasRoundedInteger(value: unknown): boolean {
  if (typeof value === 'number')
    return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) <= 2 ** 64;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasRoundedInteger);
}

/**
 * A result that has no text is shown, and sent to the model, as the JSON of its `structuredContent`.
 * If parsing rounded a number in that, this adds the text, with the server's own digits.
 */
export async function withExactNumbers(
  result: ToolResult,
  tool: string,
  report: ReportFinding,
): Promise<ToolResult> {
  const { raw, parts, structuredContent } = result;
  const isRounded = hasRoundedInteger(structuredContent);
  if (isRounded) {
    const message =
      'An integer in structuredContent is above 2^53, so wherever that is read as JavaScript data its last digits may be wrong.';
    report({ rule: 'number-rounded', tool, message });
  }
  if (structuredContent === undefined || hasText(parts)) return result;

  const source = sources.get(raw);
  const warning = '[An integer here is above 2^53, so its last digits may be wrong]';
  const text =
    (source && (await exactJson(source, (exact) => exact.structuredContent))) ??
    (isRounded && `${JSON.stringify(structuredContent)}\n${warning}`);
  return text
    ? { ...result, parts: [{ kind: 'text', text }, ...parts.filter(({ kind }) => kind !== 'text')] }
    : result;
}

/** Returns a tool's result, with `extra` added, as JSON with the server's own digits, if parsing rounded any. */
export async function exactResultJson(raw: JsonObject, extra?: object): Promise<string | undefined> {
  const source = sources.get(raw);
  return (source && (await exactJson(source, (exact) => ({ ...exact, ...extra })))) || undefined;
}

/** Returns a part of the result as JSON, '' if no number is too long, or `undefined` if it can't be read. */
async function exactJson(source: string, pick: (result: JsonObject) => unknown): Promise<string | undefined> {
  const { isSafeNumber, LosslessNumber, parse, stringify } = await import('lossless-json');
  let isNeeded = false;
  function parseNumber(digits: string): unknown {
    isNeeded ||= !isSafeNumber(digits);
    return new LosslessNumber(digits);
  }
  try {
    let node = parse(source, null, parseNumber);
    while (isObject(node) && !('structuredContent' in node)) node = node.result;
    if (!isObject(node)) return undefined;
    return isNeeded ? stringify(pick(node), null, 2) : '';
  } catch {
    // It refuses an object that has one key twice, which `JSON.parse` accepts.
    return undefined;
  }
}

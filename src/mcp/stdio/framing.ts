import { isObject, type JsonObject, parseJson } from '../../base/json.ts';

const MESSAGE_START = /\{\s*"(?:jsonrpc|id|result|error|method|params)"/g;
/** Each try parses the rest of the line, so their number is bounded. */
const MAX_TRIES = 8;

export interface ParsedLine {
  messages: JsonObject[];
  /** What on the line was not JSON-RPC. */
  stray: string;
  /** The JSON text of the messages. */
  json?: string;
}

/** Stray text that has no newline ends up in front of the next message, so a message is looked for behind it. */
export function parseLine(line: string): ParsedLine {
  // A parse that fails is slow, and a flood of them would starve our timers and signals.
  if (!/"(?:jsonrpc|id)"/.test(line)) return { messages: [], stray: line.trim() };
  const whole = [parseJson(line)].flat();
  if (whole.length > 0 && whole.every(isMessage)) return { messages: whole, stray: '', json: line };
  let tries = 0;
  for (const { index } of line.matchAll(MESSAGE_START)) {
    const rest = parseJson(line.slice(index));
    if (isMessage(rest))
      return { messages: [rest], stray: line.slice(0, index).trim(), json: line.slice(index) };
    if (++tries === MAX_TRIES) break;
  }
  return { messages: [], stray: line.trim() };
}

/** The id of an answer that can't be parsed. It comes either before the result or after it. */
export function idInFragment(fragment: string, end: 'start' | 'end'): number | undefined {
  const pattern =
    end === 'start'
      ? /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"id"\s*:\s*(\d+)/
      : /"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*$/;
  const id = pattern.exec(fragment)?.[1];
  return id === undefined ? undefined : Number(id);
}

/** The id in a line that looks like an answer but is not JSON, as when Python writes `NaN`. */
export function idOfBrokenAnswer(line: string): number | undefined {
  if (!line.startsWith('{') || !/"(?:result|error)"\s*:/.test(line)) return undefined;
  return idInFragment(line, 'start') ?? idInFragment(line.slice(-100), 'end');
}

function isMessage(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  return value.jsonrpc === '2.0' || ('id' in value && ('result' in value || 'error' in value));
}

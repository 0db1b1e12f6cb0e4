import { appendFileSync, fchmodSync, fstatSync, openSync } from 'node:fs';
import { McpChatError, messageOf } from '../base/errors.ts';
import { isObject, MAX_DEPTH, nestsTooDeeply } from '../base/json.ts';
import { MIN_SECRET_LENGTH, type Trace } from '../base/trace.ts';
import { toLine } from './json-lines.ts';

const VERSION = 1;

/** Turns entries into JSON lines that hold none of our credentials. */
export function createTrace(writeLine: (line: string) => void): Trace {
  let secrets: string[] = [];
  const withoutSecrets = (text: string): string =>
    secrets.reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text);

  function redacted(value: unknown): unknown {
    if (typeof value === 'string') return withoutSecrets(value);
    if (Array.isArray(value)) return value.map(redacted);
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [withoutSecrets(key), redacted(inner)]),
    );
  }

  return {
    hide(secret): void {
      if (secret.length < MIN_SECRET_LENGTH) return;
      // A secret may be inside JSON text that is itself a string. The longest goes first, as it may hold another.
      const forms = [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())];
      secrets = [...new Set([...secrets, ...forms])].sort((a, b) => b.length - a.length);
    },
    record({ data, ...entry }): void {
      const safe = nestsTooDeeply(data, 2 * MAX_DEPTH) ? '[nested too deeply to trace]' : redacted(data);
      writeLine(toLine({ version: VERSION, time: new Date().toISOString(), ...entry, data: safe }));
    },
  };
}

/** Each line is written at once, so that the trace of a run that hangs or is killed is whole. */
export function openTraceFile(path: string, warn: (message: string) => void): Trace {
  let file: number | undefined;
  try {
    file = openSync(path, 'a', 0o600);
    if (fstatSync(file).isFile()) fchmodSync(file, 0o600);
  } catch (error) {
    throw new McpChatError('config', `Could not open the trace file: ${messageOf(error)}`);
  }
  return createTrace((line) => {
    try {
      if (file !== undefined) appendFileSync(file, line);
    } catch (error) {
      file = undefined;
      warn(`The trace stops here: ${messageOf(error)}`);
    }
  });
}

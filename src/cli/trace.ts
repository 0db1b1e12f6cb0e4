import type { Trace } from '../base/trace.ts';
import { lookUp, type Settings } from '../config/environment.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import { createTrace, openTraceFile } from '../store/trace-file.ts';
import type { Terminal } from '../terminal/terminal.ts';

export function openTrace(path: string, { shell, dotenv }: Settings, terminal: Terminal): Trace {
  const trace =
    path === '-'
      ? createTrace((line) => terminal.tell(line))
      : openTraceFile(path, (message) => terminal.warn(message));
  // Even a key that this run does not use may come back from a server that was given it, or read it.
  for (const variables of [shell, dotenv?.values ?? {}]) {
    for (const name of ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'])
      trace.hide(lookUp(variables, name)?.trim() ?? '');
  }
  return trace;
}

export function hideHeaders(specs: ServerSpec[], trace: Trace): void {
  for (const value of specs.flatMap((spec) => ('url' in spec ? Object.values(spec.headers) : []))) {
    trace.hide(value);
    // The token of `Bearer TOKEN`.
    trace.hide(value.slice(value.indexOf(' ') + 1));
  }
}

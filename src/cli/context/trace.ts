import type { Trace } from '../../base/trace.ts';
import type { ServerSpec } from '../../config/server-spec.ts';
import { createTrace, openTraceFile } from '../../store/trace-file.ts';
import type { Terminal } from '../../terminal/terminal.ts';

export function openTrace(path: string, secrets: string[], terminal: Terminal): Trace {
  const trace =
    path === '-'
      ? createTrace((line) => terminal.tell(line.trimEnd()))
      : openTraceFile(path, (message) => terminal.warn(message));
  for (const secret of secrets) trace.hide(secret);
  return trace;
}

/** A server says its own name only after the probe, so the trace calls it by one that is known from the start. */
export function traceOf({ name = 'server' }: ServerSpec, trace: Trace): Trace {
  return { ...trace, record: (entry) => trace.record({ ...entry, peer: name }) };
}

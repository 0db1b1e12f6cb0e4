import type { Trace } from '../../base/trace.ts';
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

import type { Secrets } from '../../base/secrets.ts';
import type { Trace } from '../../base/trace.ts';
import { createTrace, openTraceFile } from '../../store/trace-file.ts';
import type { Terminal } from '../../terminal/terminal.ts';

export function openTrace(path: string, secrets: Secrets, terminal: Terminal): Trace {
  return path === '-'
    ? createTrace(secrets, (line) => terminal.tell(line.trimEnd()))
    : openTraceFile(path, secrets, (message) => terminal.warn(message));
}

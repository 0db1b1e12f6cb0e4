import type { Trace } from '../../base/trace.ts';
import type { Settings } from '../../config/environment.ts';
import type { ServersFile } from '../../config/hosts/servers-file.ts';
import { secretsIn, secretsOf } from '../../config/secrets.ts';
import type { ServerSpec } from '../../config/server-spec.ts';
import { createTrace, openTraceFile } from '../../store/trace-file.ts';
import type { Terminal } from '../../terminal/terminal.ts';

export function openTrace(
  path: string,
  servers: ServersFile,
  { shell, dotenv }: Settings,
  terminal: Terminal,
): Trace {
  const trace =
    path === '-'
      ? createTrace((line) => terminal.tell(line.trimEnd()))
      : openTraceFile(path, (message) => terminal.warn(message));
  // Even a key that this run does not use may come back from a server that read it.
  const ours = [shell, dotenv?.values ?? {}].flatMap(secretsIn);
  for (const secret of [...ours, ...servers.secrets, ...servers.specs.flatMap(secretsOf)]) trace.hide(secret);
  return trace;
}

/** A server says its own name only after the probe, so the trace calls it by one that is known from the start. */
export function traceOf({ name = 'server' }: ServerSpec, trace: Trace): Trace {
  return { ...trace, record: (entry) => trace.record({ ...entry, peer: name }) };
}

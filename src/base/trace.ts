export interface TraceEntry {
  direction: 'sent' | 'received';
  /** A server's name, or `api`. */
  peer: string;
  kind: 'message' | 'stderr' | 'stdout' | 'request' | 'reply' | 'error';
  data: unknown;
}

/** Where `--trace` goes. Callers write `trace?.record(…)`, so without the flag no entry is even built. */
export interface Trace {
  record(entry: TraceEntry): void;
}

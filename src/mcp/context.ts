import { basename } from 'node:path';
import { type McpChatError, toCodedError } from '../base/errors.ts';
import type { Finding } from '../base/findings.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import { Deadlines } from './deadlines.ts';
import type { ServerEvent, ServerOptions } from './options.ts';
import type { RunningRequest } from './running-request.ts';

/** The settings and state of one server, which outlive its connections. */
export class ServerContext {
  readonly deadlines = new Deadlines();
  /** The requests in flight, by their keys. */
  readonly requests = new Map<number, RunningRequest>();
  /** The name that the server gave itself when it last connected. */
  ownName = '';
  /** Whether the probe could be why it is silent. That is ruled out once it has reacted to anything. */
  mayIgnoreProbe: boolean;
  /** Set when its tools may have changed since they were listed: whether the server said so itself. */
  toolChange?: 'announced' | 'unannounced';
  readonly #reported = new Set<string>();
  #listenerError?: McpChatError;

  constructor(
    readonly spec: ServerSpec,
    readonly options: ServerOptions,
  ) {
    this.mayIgnoreProbe = options.protocol === 'auto' && !('url' in spec && spec.sse);
  }

  /** Its key in a config file, or else the name that it gives itself. */
  name(): string {
    const { spec } = this;
    return spec.name ?? (this.ownName || ('url' in spec ? new URL(spec.url).host : basename(spec.command)));
  }

  /** A finding is passed on once, however often its fault comes back. */
  emit(event: ServerEvent): void {
    if (event.type === 'finding') {
      const key = JSON.stringify(event.finding);
      if (this.#reported.has(key)) return;
      this.#reported.add(key);
    }
    try {
      this.options.onEvent?.(event, this.name());
    } catch (error) {
      this.keepListenerError(error);
    }
  }

  readonly report = (finding: Finding): void => this.emit({ type: 'finding', finding });

  forgetFindings(): void {
    this.#reported.clear();
  }

  /** Stops the timers of connecting and of calls while the user is asked something. */
  whileAsking<T>(ask: () => Promise<T>): Promise<T> {
    return this.deadlines.whileAsking(ask);
  }

  /** Our listeners run inside the SDK, which would swallow their errors or send them to the server. */
  keepListenerError(error: unknown): void {
    this.#listenerError ??= toCodedError(error);
  }

  throwListenerError(): void {
    const error = this.#listenerError;
    this.#listenerError = undefined;
    if (error) throw error;
  }
}

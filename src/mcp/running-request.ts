import type { Progress, RequestOptions } from '@modelcontextprotocol/client';
import { McpChatError } from '../base/errors.ts';
import { anySignal } from '../base/waiting.ts';
import type { ServerContext } from './context.ts';
import { type Deadline, NO_SDK_TIMEOUT } from './deadlines.ts';
import type { Elicitation } from './options.ts';

/** A server that keeps reporting the same progress is waited for this many times the timeout. */
const STALL_FACTOR = 10;

export interface CallOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface RequestSettings extends CallOptions {
  /** Given for a tool call alone. It collects the questions that the server asks while the call runs. */
  toolCall?: { elicitations: Elicitation[] };
}

let nextKey = 1;

/** One request that we are waiting for: its time limits, its progress, and the signal that cancels it. */
export class RunningRequest {
  /** We follow progress ourselves, by this key. The SDK stops at the first answer, but a task goes on. */
  readonly key = nextKey++;
  readonly signal: AbortSignal;
  readonly settings: RequestSettings;
  readonly #context: ServerContext;
  readonly #silence: Deadline;
  readonly #stall: Deadline;
  #furthest = Number.NEGATIVE_INFINITY;

  constructor(context: ServerContext, settings: RequestSettings, closed: AbortSignal) {
    const { deadlines, options, requests } = context;
    this.#context = context;
    this.settings = settings;
    this.#silence = deadlines.start(options.timeoutSeconds);
    this.#stall = deadlines.start(options.timeoutSeconds * STALL_FACTOR);
    this.signal = anySignal(this.#silence.signal, this.#stall.signal, settings.signal, closed);
    requests.set(this.key, this);
  }

  /** For the SDK, which tells the server when the signal aborts. */
  get options(): RequestOptions {
    return { signal: this.signal, timeout: NO_SDK_TIMEOUT };
  }

  get hasProgress(): boolean {
    return this.#furthest > Number.NEGATIVE_INFINITY;
  }

  /** A progress notification from the server. */
  onProgress(progress: Progress): void {
    const hasAdvanced = progress.progress > this.#furthest;
    if (hasAdvanced) this.#furthest = progress.progress;
    this.keepAlive(hasAdvanced);
    this.show(progress);
  }

  keepAlive(hasAdvanced: boolean): void {
    this.#silence.restart();
    if (hasAdvanced) this.#stall.restart();
  }

  show(progress: Progress): void {
    try {
      this.settings.onProgress?.(progress);
    } catch (error) {
      this.#context.keepListenerError(error);
    }
  }

  /** The error to fail with, if one of its time limits has passed. */
  get timeout(): McpChatError | undefined {
    const { timeoutSeconds } = this.#context.options;
    const timedOut = (when: string): McpChatError =>
      new McpChatError('timeout', `The request timed out after ${when} and was cancelled.`, {
        advice: ['longer-timeout'],
      });
    if (this.#silence.signal.aborted) return timedOut(`${timeoutSeconds} s`);
    if (!this.#stall.signal.aborted) return undefined;
    return timedOut(`${timeoutSeconds * STALL_FACTOR} s in which its progress did not advance,`);
  }

  end(): void {
    this.#silence.clear();
    this.#stall.clear();
    this.#context.requests.delete(this.key);
  }
}

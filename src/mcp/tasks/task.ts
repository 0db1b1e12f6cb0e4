import { setTimeout as sleep } from 'node:timers/promises';
import { specTypeSchemas } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { excerpt } from '../../base/text.ts';
import type { Connection } from '../connection.ts';
import { mayHaveRun } from '../errors.ts';
import { originalOf } from '../repair/answers.ts';
import type { RunningRequest } from '../running-request.ts';

const STATUSES = ['working', 'input_required', 'completed', 'failed', 'cancelled'] as const;
const DEFAULT_POLL_MS = 1000;
const MIN_POLL_MS = 50;

/** A tool call that goes on in the server after its request was answered. This much is alike in both eras. */
export class Task {
  status: (typeof STATUSES)[number] = 'working';
  /** The server's latest account of it. */
  state: JsonObject = {};
  readonly id: string;
  #message = '';
  #steps = 0;

  constructor(
    created: JsonObject,
    readonly connection: Connection,
    readonly request: RunningRequest,
  ) {
    if (typeof created.taskId !== 'string')
      throw new McpChatError('server', "The server's task has no taskId.");
    this.id = created.taskId;
    this.#update(created);
  }

  get hasEnded(): boolean {
    return this.status !== 'working' && this.status !== 'input_required';
  }

  /** The error for a task that ended with no result. */
  get failure(): McpChatError {
    const outcome =
      this.status === 'cancelled' ? 'The server cancelled the task' : 'The task ended with no result';
    return new McpChatError('server', `${outcome}: ${excerpt(this.#message, 1000)}`);
  }

  async send(
    method: string,
    params: JsonObject = {},
    signal: AbortSignal = this.request.signal,
  ): Promise<JsonObject> {
    const { client, meta } = this.connection;
    const message = { method, params: { ...meta, ...params, taskId: this.id } };
    return originalOf(
      await client.request(message, specTypeSchemas.Result, { ...this.request.options, signal }),
    );
  }

  async poll(): Promise<void> {
    const state = await this.send('tasks/get').catch(async (thrown: unknown) => {
      if (this.request.signal.aborted || !this.connection.isOpen) throw thrown;
      // This error is not the call's own answer, and the task may still be running.
      const { code, message } = await this.connection.explain(thrown, this.request);
      throw code === 'internal'
        ? thrown
        : mayHaveRun(new McpChatError(code, `We lost track of the task. ${message}`));
    });
    this.#update(state);
  }

  /** Waits for as long as the server suggests, but not so long that its silence would be a timeout. */
  pause(signal: AbortSignal = this.request.signal): Promise<void> {
    const suggested = this.state.pollIntervalMs ?? this.state.pollInterval;
    const longest = (this.connection.context.options.timeoutSeconds * 1000) / 2;
    const ms = Math.min(typeof suggested === 'number' ? suggested : DEFAULT_POLL_MS, longest);
    return sleep(Math.max(ms, MIN_POLL_MS), undefined, { signal });
  }

  /** Each new status counts as a step, and is shown as progress unless the server reports its own. */
  #update(state: JsonObject): void {
    const status = STATUSES.find((known) => known === state.status);
    if (!status) {
      throw new McpChatError(
        'server',
        `The server's task has the unknown status ${excerpt(String(JSON.stringify(state.status)), 80)}.`,
      );
    }
    const message =
      (typeof state.statusMessage === 'string' && state.statusMessage) || status.replace('_', ' ');
    const isNew = status !== this.status || message !== this.#message;
    this.state = state;
    this.status = status;
    this.#message = message;
    this.request.keepAlive(isNew);
    if (isNew && !this.hasEnded && !this.request.hasProgress)
      this.request.show({ progress: ++this.#steps, message });
  }
}

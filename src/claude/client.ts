import { setTimeout as sleep } from 'node:timers/promises';
import type Anthropic from '@anthropic-ai/sdk';
import { APIError } from '@anthropic-ai/sdk';
import { McpChatError, rootCauseOf } from '../base/errors.ts';
import type { Trace } from '../base/trace.ts';
import type { Credentials } from '../config/credentials.ts';
import { apiMessageOf, classify, explainStop, WAY_OUT } from './failures.ts';
import { fallbackFor } from './fallbacks.ts';
import { MessagesApi, type Piece } from './messages-api.ts';
import { buildRequest, type ModelInput, type Refused, type Request, type ThinkingMark } from './request.ts';

const MAX_RETRIES = 4;
const FIRST_BACKOFF_SECONDS = 0.5;
const MAX_REQUEST_BYTES = 32_000_000;

export type ReplyEvent =
  | Piece
  /** What was streamed of this reply is void. */
  | { type: 'retry' }
  | { type: 'warning'; message: string };

export interface ClaudeOptions {
  credentials: Credentials;
  stream: boolean;
  trace?: Trace;
}

export interface ReplyHooks {
  signal: AbortSignal;
  emit(event: ReplyEvent): void;
  onToolRefused(alias: string, reason: string): void;
}

/** The Messages API, with our own retries: the SDK's are silent, and stop once a stream has begun. */
export class Claude {
  readonly #endpoint: MessagesApi;
  readonly #options: ClaudeOptions;
  readonly #refused: Refused = { caching: false, thinkingOn: new Set(), images: new WeakSet() };

  constructor(options: ClaudeOptions) {
    this.#options = options;
    this.#endpoint = new MessagesApi(options.credentials);
  }

  /** One whole reply, and the mark that the conversation must record with it. */
  async reply(
    asked: ModelInput,
    hooks: ReplyHooks,
  ): Promise<{ reply: Anthropic.Message; thinking: ThinkingMark }> {
    let prompt = asked;
    for (let retries = 0; ; ) {
      const { request, thinking } = buildRequest(prompt, this.#refused);
      if (Buffer.byteLength(JSON.stringify(request)) > MAX_REQUEST_BYTES) {
        throw new McpChatError(
          'api',
          `The conversation has grown too large for one request (32 MB). ${WAY_OUT}`,
        );
      }
      try {
        return { reply: await this.#send(request, hooks), thinking };
      } catch (error) {
        hooks.signal.throwIfAborted();
        this.#options.trace?.record({
          direction: 'received',
          peer: 'api',
          kind: 'error',
          data: describe(error),
        });
        const reduced = this.#reduce(error, request, { ...prompt, thinking }, hooks);
        if (reduced) prompt = reduced;
        else await this.#backOff(error, prompt.model, ++retries, hooks);
      }
    }
  }

  async #send(request: Request, { signal, emit }: ReplyHooks): Promise<Anthropic.Message> {
    const { stream, trace } = this.#options;
    trace?.record({ direction: 'sent', peer: 'api', kind: 'request', data: request });
    emit({ type: 'waiting' });
    const reply = await this.#endpoint[stream ? 'stream' : 'whole'](request, signal, emit);
    trace?.record({ direction: 'received', peer: 'api', kind: 'reply', data: reply });
    const details = explainStop(reply);
    if (details) emit({ type: 'warning', message: details });
    return reply;
  }

  /** The prompt to try next, if the API named something that we can do without. */
  #reduce(error: unknown, request: Request, prompt: ModelInput, hooks: ReplyHooks): ModelInput | undefined {
    if (!(error instanceof APIError) || (error.status !== 400 && error.status !== 422)) return undefined;
    const said = this.#endpoint.withoutKey(apiMessageOf(error));
    const fallback = fallbackFor(`${said} ${error.errorCode ?? ''}`, request, prompt, this.#refused);
    if (fallback && 'withoutTool' in fallback) {
      hooks.onToolRefused(fallback.withoutTool, said);
      return { ...prompt, tools: prompt.tools.filter(({ name }) => name !== fallback.withoutTool) };
    }
    if (fallback?.warning) hooks.emit({ type: 'warning', message: fallback.warning });
    return fallback?.prompt;
  }

  /** Waits before the next try, or throws if there is to be none. */
  async #backOff(error: unknown, model: string, retry: number, { signal, emit }: ReplyHooks): Promise<void> {
    const failure = classify(error, model, this.#endpoint.url);
    const reason = this.#endpoint.withoutKey(failure.reason);
    if (!failure.retry) throw new McpChatError('api', reason);
    if (retry > MAX_RETRIES) {
      throw new McpChatError('api', `${reason}. Gave up after ${MAX_RETRIES} retries; try again later.`);
    }
    const seconds = failure.afterSeconds ?? FIRST_BACKOFF_SECONDS * 2 ** (retry - 1);
    emit({ type: 'retry' });
    emit({
      type: 'warning',
      message: `${reason}; retrying in ${+seconds.toFixed(1)} s (${retry} of ${MAX_RETRIES}).`,
    });
    await sleep(seconds * 1000, undefined, { signal });
  }
}

function describe(error: unknown): unknown {
  return error instanceof APIError && error.error
    ? { status: error.status, body: error.error }
    : { message: rootCauseOf(error) };
}

import { type Anthropic, BaseAnthropic } from '@anthropic-ai/sdk';
import { McpChatError } from '../base/errors.ts';
import { proxiedFetch } from '../base/fetch.ts';
import { isObject } from '../base/json.ts';
import { Secrets } from '../base/secrets.ts';
import { excerpt } from '../base/text.ts';
import type { Credentials } from '../config/credentials.ts';
import type { Request } from './request.ts';
import { collectReply } from './stream.ts';

const TIMEOUT_MS = 10 * 60 * 1000;
/** Requests go by `post`, because `messages.create` prints to the console for a model that is deprecated. */
const PATH = '/v1/messages';

export type Piece =
  | { type: 'text'; text: string }
  | { type: 'thinking'; text: string }
  /** The model is at work on something that there is no text for. */
  | { type: 'waiting' };

/** One try at one request, through the official SDK. */
export class MessagesApi {
  /** The SDK's client less its resources, which are most of its size. */
  readonly #sdk: BaseAnthropic;

  constructor({ apiKey, authToken, baseURL }: Credentials) {
    // Everything is spelled out, so that the SDK consults no other source of credentials.
    this.#sdk = new BaseAnthropic({
      apiKey: apiKey ?? null,
      authToken: apiKey ? null : authToken,
      baseURL: baseURL ?? 'https://api.anthropic.com',
      defaultHeaders: withoutCustomHeaders(),
      maxRetries: 0,
      timeout: TIMEOUT_MS,
      logLevel: 'off',
      openTelemetry: false,
      fetch: proxiedFetch,
      fetchOptions: { redirect: 'manual' },
    });
  }

  get url(): string {
    return this.#sdk.baseURL;
  }

  async stream(
    request: Request,
    signal: AbortSignal,
    emit: (piece: Piece) => void,
  ): Promise<Anthropic.Message> {
    const body = { ...request, stream: true };
    const { data: events, response } = await this.#sdk
      .post<AsyncIterable<Anthropic.RawMessageStreamEvent>>(PATH, { body, stream: true, signal })
      .withResponse();
    const reply = await collectReply(events, (event) => {
      if (event.type === 'content_block_start' && event.content_block.type !== 'text') {
        emit({ type: 'waiting' });
      }
      if (event.type !== 'content_block_delta') return;
      if (event.delta.type === 'text_delta') emit({ type: 'text', text: event.delta.text });
      if (event.delta.type === 'thinking_delta') emit({ type: 'thinking', text: event.delta.thinking });
    });
    if (reply) return reply;
    if (response.headers.get('content-type')?.includes('event-stream')) throw new Error('it ended too early');
    throw this.#unexpected(response, 'a stream. Check ANTHROPIC_BASE_URL, or try --no-stream');
  }

  async whole(
    request: Request,
    signal: AbortSignal,
    emit: (piece: Piece) => void,
  ): Promise<Anthropic.Message> {
    const { data: reply, response } = await this.#sdk
      .post<Anthropic.Message | undefined>(PATH, { body: request, signal })
      .withResponse();
    if (!Array.isArray(reply?.content) || !reply.content.every(isObject)) {
      throw this.#unexpected(response, 'a message. Check ANTHROPIC_BASE_URL');
    }
    for (const block of reply.content) {
      if (block.type === 'text') emit({ type: 'text', text: block.text ?? '' });
      if (block.type === 'thinking') emit({ type: 'thinking', text: block.thinking ?? '' });
    }
    return reply;
  }

  /** Some gateways quote the key that they refuse. */
  withoutKey(text: string): string {
    return new Secrets([this.#sdk.apiKey ?? this.#sdk.authToken ?? undefined]).hide(text);
  }

  #unexpected({ headers }: Response, wanted: string): McpChatError {
    const type = excerpt(headers.get('content-type') ?? 'no content type', 100);
    return new McpChatError('api', `What ${this.url} sent (${type}) is not ${wanted}.`);
  }
}

/** The SDK adds the headers in this variable, which may hold another endpoint's token, unless we unset each. */
function withoutCustomHeaders(): Record<string, undefined> {
  const lines = (process.env.ANTHROPIC_CUSTOM_HEADERS ?? '').split('\n');
  return Object.fromEntries(lines.map((line) => [line.replace(/:.*/s, '').trim(), undefined]));
}

import { BaseAnthropic } from '@anthropic-ai/sdk';
import { isObject } from '../base/json.ts';
import { Secrets } from '../base/secrets.ts';
import { excerpt } from '../base/text.ts';
import { CUSTOM_HEADERS } from '../config/api-headers.ts';
import {
  ANTHROPIC_URL,
  type Credentials,
  keyVariableOf,
  secretsOfCredentials,
} from '../config/credentials.ts';
import { ApiFailure } from './api-failure.ts';
import { fetchWithin } from './http.ts';
import { readReply } from './reply-body.ts';
import type { Emit, Received } from './reply-builder.ts';

/** A reply that is not streamed sends nothing until it is finished. */
const WHOLE_REPLY_MINUTES = 60;
const STREAM_SILENCE_MS = 5 * 60_000;
const MODEL_LOOKUP_MS = 3000;

export interface SendHooks {
  signal: AbortSignal;
  emit: Emit;
  /** The API has accepted the request, and the reply is about to be read. */
  onAccepted?(): void;
}

/** One attempt at one request, through the official SDK. */
export class MessagesApi {
  /** The name of the variable whose key or token is sent. */
  readonly keyVariable: string;
  readonly secrets: Secrets;
  /** The SDK's client without its resources, which are most of its size. */
  readonly #sdk: BaseAnthropic;
  readonly #streams: boolean;

  constructor(credentials: Credentials, streams: boolean) {
    const { apiKey, authToken, baseURL, headers } = credentials;
    const overridesKey = Object.keys(headers ?? {}).some((name) => /^(authorization|x-api-key)$/i.test(name));
    this.keyVariable = overridesKey ? CUSTOM_HEADERS : keyVariableOf(credentials);
    this.secrets = new Secrets(secretsOfCredentials(credentials));
    this.#streams = streams;
    const sendsKey = keyVariableOf(credentials) === 'ANTHROPIC_API_KEY';
    // Every option is given, so that the SDK looks for credentials nowhere else.
    this.#sdk = new BaseAnthropic({
      apiKey: sendsKey ? apiKey : null,
      authToken: sendsKey ? null : authToken,
      baseURL: baseURL ?? ANTHROPIC_URL,
      defaultHeaders: { ...withoutInheritedHeaders(), ...headers },
      maxRetries: 0,
      // This is later than our own deadline in `send`, which covers the body too.
      timeout: 2 * WHOLE_REPLY_MINUTES * 60_000,
      logLevel: 'off',
      openTelemetry: false,
      fetch: fetchWithin(streams ? STREAM_SILENCE_MS : 0),
    });
  }

  get url(): string {
    return this.#sdk.baseURL;
  }

  /** `body` is the request as JSON. */
  async send(body: string, { signal, emit, onAccepted }: SendHooks): Promise<Received> {
    const deadline = this.#streams ? undefined : AbortSignal.timeout(WHOLE_REPLY_MINUTES * 60_000);
    const failed = new AbortController();
    try {
      // `messages.create` would print to the console for a deprecated model, so this uses `post`.
      const response = await this.#sdk
        .post('/v1/messages', {
          body,
          headers: { 'content-type': 'application/json' },
          stream: this.#streams,
          signal: AbortSignal.any([signal, failed.signal, ...(deadline ? [deadline] : [])]),
        })
        .asResponse();
      onAccepted?.();
      const received = await readReply(response, emit);
      if (received) return received;
      const type = excerpt(response.headers.get('content-type') ?? 'no content type', 100);
      const message = `What ${this.url} sent (${type}) is not a message. Check ANTHROPIC_BASE_URL.`;
      throw new ApiFailure('fatal', message, this.#streams ? ['no-stream'] : []);
    } catch (error) {
      failed.abort();
      if (!deadline?.aborted) throw error;
      const message = `No reply came in ${WHOLE_REPLY_MINUTES} minutes. The request may be billed, so it was not sent again.`;
      throw new ApiFailure('outage', message, ['stream']);
    }
  }

  /** The model's window in tokens, if the API says. Many gateways don't. */
  async windowOf(model: string): Promise<number | undefined> {
    const path = `/v1/models/${encodeURIComponent(model.toWellFormed())}`;
    const info = await this.#sdk.get<unknown>(path, { timeout: MODEL_LOOKUP_MS }).catch(() => undefined);
    const tokens = isObject(info) ? info.max_input_tokens : undefined;
    return typeof tokens === 'number' && tokens > 0 ? tokens : undefined;
  }
}

/** The SDK adds the headers in this variable by itself, even if they were meant for another base URL. */
function withoutInheritedHeaders(): Record<string, undefined> {
  const lines = (process.env.ANTHROPIC_CUSTOM_HEADERS ?? '').split('\n');
  return Object.fromEntries(lines.map((line) => [line.replace(/:.*/s, '').trim(), undefined]));
}

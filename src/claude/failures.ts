import type Anthropic from '@anthropic-ai/sdk';
import { APIConnectionTimeoutError, APIError } from '@anthropic-ai/sdk';
import { McpChatError, rootCauseOf, systemCodeOf } from '../base/errors.ts';
import { excerpt } from '../base/text.ts';

export const WAY_OUT =
  'This query was not kept, and what came before it still is. Ask for less, drop earlier queries with /undo, ' +
  'start again with clear, lower --max-result-chars, or offer fewer tools with --allow.';

const MAX_WAIT_SECONDS = 60;
const DROPPED = ['ECONNRESET', 'EPIPE', 'ETIMEDOUT', 'UND_ERR_SOCKET', 'UND_ERR_BODY_TIMEOUT'];
const PASSING_TYPES = ['overloaded_error', 'api_error', 'rate_limit_error', 'timeout_error'];

/** Why a request failed, and whether the same request is worth sending again. */
export type Failure =
  { retry: true; reason: string; afterSeconds?: number } | { retry: false; reason: string };

export function classify(error: unknown, model: string, baseURL: string): Failure {
  if (error instanceof McpChatError) return final(error.message);
  if (!(error instanceof APIError)) {
    return { retry: true, reason: `The reply broke off (${excerpt(rootCauseOf(error), 100)})` };
  }
  if (error.error === undefined && error.status === undefined) {
    const dropped = error instanceof APIConnectionTimeoutError || DROPPED.includes(systemCodeOf(error) ?? '');
    if (dropped) return { retry: true, reason: `The connection to the API was lost (${rootCauseOf(error)})` };
    return final(
      `Could not reach the API at ${baseURL} (${rootCauseOf(error)}). Check your network, and ANTHROPIC_BASE_URL.`,
    );
  }
  return classifyAnswer(error, model, baseURL);
}

/** What more there is to say of a reply that stopped early. */
export function explainStop({ stop_reason, stop_details }: Anthropic.Message): string | undefined {
  if (stop_reason !== 'model_context_window_exceeded') return stop_details?.explanation ?? undefined;
  return "The model's context window is full. Drop earlier queries with /undo, or start again with clear.";
}

export function apiMessageOf(error: APIError): string {
  return excerpt(String(error.apiMessage ?? error.message), 1000);
}

function classifyAnswer(error: APIError, model: string, baseURL: string): Failure {
  const { status, type } = error;
  const said = apiMessageOf(error);
  const answered = `The API answered ${status ?? type ?? 'with an error'} (${said})`;
  if (status === 401) return final(`The API refused your key (${said}). Check ANTHROPIC_API_KEY.`);
  if (status === 404) {
    return final(
      /model/i.test(said)
        ? `The API does not know the model ${model}. Choose another with --model or ANTHROPIC_MODEL.`
        : `${answered}. Check that ${baseURL} serves the Messages API, and the model ${model}.`,
    );
  }
  if (status === 413 || /prompt is too long|context (window|limit|length)/i.test(said)) {
    return final(`The conversation has grown too large for the model (${said}). ${WAY_OUT}`);
  }
  if (status !== undefined && status < 400) {
    return final(
      `${baseURL} redirects, and your key is not sent on. Set ANTHROPIC_BASE_URL to the final address.`,
    );
  }
  if (JSON.stringify(error.error ?? '').includes('spend_limit')) {
    return final(`Your spend limit has been reached (${said}). Raise it in the Claude Console.`);
  }
  const passing =
    status === undefined
      ? !type || PASSING_TYPES.includes(type)
      : status >= 500 || status === 429 || status === 408;
  if (!passing) return final(`${answered}.`);

  const afterSeconds = retryAfter(error.headers?.get('retry-after'));
  if (afterSeconds !== undefined && afterSeconds > MAX_WAIT_SECONDS) {
    return final(`${answered}, and asks us to wait ${Math.ceil(afterSeconds / 60)} minutes. Try again then.`);
  }
  return { retry: true, reason: answered, afterSeconds };
}

function final(reason: string): Failure {
  return { retry: false, reason };
}

/** The header holds seconds or a date. */
function retryAfter(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  const seconds = Number.isNaN(Number(header)) ? (Date.parse(header) - Date.now()) / 1000 : Number(header);
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

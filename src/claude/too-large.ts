import type { APIError } from '@anthropic-ai/sdk';
import type { Excess } from './api-failure.ts';

/** These have no error code, so they are known by their words. The first that matches counts. */
const WORDINGS: [Excess['limit'], RegExp][] = [
  // The API
  ['tokens', /prompt is too long: (?<sent>\d+) tokens > (?<allowed>\d+)/i],
  ['tokens', /exceed context limit: (?<sent>\d+) \+ \d+ > (?<allowed>\d+)/i],
  ['media', /too much media.*> (?<allowed>\d+)/i],
  ['media', /maximum of (?<allowed>\d+) (pdf )?(pages|images|documents)/i],
  // llama.cpp
  ['tokens', /\((?<sent>\d+) tokens\) exceeds the available context size \((?<allowed>\d+)/i],
  // OpenAI, vLLM and OpenRouter, and LiteLLM in front of them
  ['tokens', /maximum context length is (?<allowed>\d+) tokens(\D{1,80}(?<sent>\d+))?/i],
  // Gemini
  ['tokens', /token count \((?<sent>\d+)\) exceeds the maximum number of tokens allowed \((?<allowed>\d+)/i],
  // Any of them, without figures
  ['media', /too many (images|documents|pages)|too much media|at most \d+ image/i],
  ['tokens', /(prompt|input) (is )?too long|context.?(window|limit|length|size)|context overflow/i],
  ['tokens', /exceeds the maximum number of tokens|exceeded model token limit/i],
  ['bytes', /(request|payload|body|entity) (is )?too large/i],
];

const CODES = new Map<unknown, Excess['limit']>([
  ['document_text_limit_exceeded', 'media'],
  ['request_body_too_large_after_decoding', 'bytes'],
  ['request_json_values_limit_exceeded', 'bytes'],
  ['available_tools_limit_exceeded', 'tokens'],
  ['exceed_context_size_error', 'tokens'],
  ['request_too_large', 'bytes'],
]);

/** Which limit a request went over, if that is why it was refused. */
export function excessIn(error: APIError, said: string): Excess | undefined {
  // A rate limit may speak of tokens too, but it clears by itself.
  if (error.status === 429) return undefined;
  for (const [limit, wording] of WORDINGS) {
    const match = wording.exec(said);
    if (!match) continue;
    const { sent, allowed } = match.groups ?? {};
    return { limit, ...(sent && { sent: Number(sent) }), ...(allowed && { allowed: Number(allowed) }) };
  }
  const limit = CODES.get(error.errorCode) ?? CODES.get(error.type);
  if (limit) return { limit };
  return error.status === 413 ? { limit: 'bytes' } : undefined;
}

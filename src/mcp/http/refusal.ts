import { McpChatError } from '../../base/errors.ts';
import { isObject, type JsonObject, nestsTooDeeply, parseJson } from '../../base/json.ts';
import { describeErrorData } from '../errors.ts';
import { isWebPage, readText } from './bodies.ts';
import { type ServerSecrets, withoutQuery } from './secrets.ts';

const MAX_ERROR_BYTES = 1024 * 1024;
export const CHECK_THE_PATH = 'Check the path of the URL, which often ends in /mcp or /sse.';

/** The server answered with an HTTP status that is not a success. */
export class HttpRefusal extends McpChatError {
  readonly status: number;
  /** The JSON-RPC error in its body, if there was one. */
  readonly rpcError?: JsonObject;
  /** That error's `data`, with our secrets hidden. */
  readonly data: unknown;

  constructor(message: string, status: number, rpcError?: JsonObject, data?: unknown) {
    super(status === 401 ? 'connect' : 'server', message + describeErrorData(data));
    this.data = data;
    this.status = status;
    this.rpcError = rpcError;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is HttpRefusal {
  return error instanceof HttpRefusal && statuses.includes(error.status);
}

/** `whyUnauthorized` is the sentence to add if the status is 401. */
export async function refusalOf(
  response: Response,
  secrets: ServerSecrets,
  whyUnauthorized: string,
): Promise<HttpRefusal> {
  const { status, url } = response;
  const text = await readText(response, MAX_ERROR_BYTES).catch(() => '');
  const body = parseJson(text);
  const { error, error_description: description }: JsonObject =
    isObject(body) && !nestsTooDeeply(body) ? body : {};
  const rpcError = isObject(error) && typeof error.code === 'number' ? error : undefined;
  const said = rpcError?.message ?? description ?? (isWebPage(response) || redirectOf(response) ? '' : text);
  const reason = typeof said === 'string' && said.trim() ? `: "${secrets.quote(said)}"` : '';
  const explanation = status === 401 ? whyUnauthorized : explanationOf(response);
  const message = `${withoutQuery(url)} answered HTTP ${status}${reason}. ${explanation}`.trimEnd();
  return new HttpRefusal(message, status, rpcError, secrets.hideInJson(rpcError?.data));
}

function explanationOf(response: Response): string {
  const target = redirectOf(response);
  if (target) {
    return `It redirects to ${withoutQuery(target)}, where we don't take your requests unasked. If that is the server, use its URL.`;
  }
  if (response.status === 403) return 'Access is denied. Check what your account or key may do there.';
  return [404, 405].includes(response.status) ? CHECK_THE_PATH : '';
}

export function redirectOf({ status, headers, url }: Response): URL | undefined {
  const location = [301, 302, 303, 307, 308].includes(status) && headers.get('location');
  return location && URL.canParse(location, url) ? new URL(location, url) : undefined;
}

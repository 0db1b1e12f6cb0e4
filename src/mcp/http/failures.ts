import { McpChatError, rootCauseOf, systemCodeOf } from '../../base/errors.ts';
import { isObject, type JsonObject, parseJson } from '../../base/json.ts';
import { excerpt } from '../../base/text.ts';
import { readText } from './bodies.ts';
import { type ServerSecrets, withoutQuery } from './secrets.ts';

const MAX_ERROR_BYTES = 1024 * 1024;
const CHECK_THE_PATH = 'Check the path of the URL, which often ends in /mcp or /sse.';

export const DROPPED =
  'The connection ended before the server answered. It may have acted on the request, so that was not sent again.';

export const PROBE_UNANSWERED = 'It gives no answer to server/discover, so we went on with initialize.';

export const MALFORMED = "The server's answer is not valid JSON-RPC.";

/** The server answered with an HTTP status that is not a success. */
export class Refusal extends McpChatError {
  readonly status: number;
  /** The JSON-RPC error in its body, if there was one. */
  readonly rpcError?: JsonObject;

  constructor(message: string, status: number, rpcError?: JsonObject) {
    super(status === 401 ? 'connect' : 'server', message);
    this.status = status;
    this.rpcError = rpcError;
  }
}

export async function refusalOf(
  response: Response,
  secrets: ServerSecrets,
  advice?: string,
): Promise<Refusal> {
  const { status, url } = response;
  const text = await readText(response, MAX_ERROR_BYTES).catch(() => '');
  const body = parseJson(text);
  const { error, error_description: description }: JsonObject = isObject(body) ? body : {};
  const rpcError = isObject(error) && typeof error.code === 'number' ? error : undefined;
  const said = rpcError?.message ?? description ?? (isPage(response) || redirectOf(response) ? '' : text);
  const reason = typeof said === 'string' && said.trim() ? `: "${secrets.quote(said)}"` : '';
  const message = `${withoutQuery(url)} answered HTTP ${status}${reason}. ${advice ?? adviceFor(response)}`;
  return new Refusal(message.trimEnd(), status, rpcError);
}

function adviceFor(response: Response): string {
  const target = redirectOf(response);
  if (target) {
    return `It redirects to ${withoutQuery(target)}, where we don't take your requests unasked. If that is the server, use its URL.`;
  }
  if (response.status === 403) return 'Access is denied. Check what your account or key may do there.';
  if ([404, 405].includes(response.status)) return CHECK_THE_PATH;
  return '';
}

export function redirectOf({ status, headers, url }: Response): URL | undefined {
  const location = [301, 302, 303, 307, 308].includes(status) && headers.get('location');
  return location && URL.canParse(location, url) ? new URL(location, url) : undefined;
}

export function isPage({ headers }: Response): boolean {
  return /html/i.test(headers.get('content-type') ?? '');
}

/** For a response that succeeded, but holds no answer. */
export function notMcp(response: Response): string {
  if (!isPage(response)) return MALFORMED;
  return `${withoutQuery(response.url)} answered with a web page, not with MCP. ${CHECK_THE_PATH}`;
}

/** For a request that got no response at all. */
export function networkFailure(error: unknown, url: string | URL): McpChatError {
  return new McpChatError('server', describeNetworkFailure(error, new URL(url).host));
}

function describeNetworkFailure(error: unknown, host: string): string {
  const cause = excerpt(rootCauseOf(error), 200);
  switch (systemCodeOf(error)) {
    case 'ECONNREFUSED':
      // The cause names the address, which is the proxy's if there is one.
      return `The connection for ${host} was refused (${cause}). Is the server running, on that port?`;
    case 'ENOTFOUND':
    case 'EAI_AGAIN':
      return `No address was found for ${host} (${cause}). Check its spelling, and your network.`;
    case 'ERR_SSL_WRONG_VERSION_NUMBER':
    case 'ERR_SSL_PACKET_LENGTH_TOO_LONG':
      return `${host} does not speak TLS. Try http:// in place of https://.`;
    case 'ECONNRESET':
    case 'EPIPE':
    case 'UND_ERR_SOCKET':
      return DROPPED;
    case 'UND_ERR_HEADERS_TIMEOUT':
      return `${host} sent nothing for 5 minutes, which is as long as Node waits.`;
  }
  if (cause === 'bad port') return `Node's fetch never connects to the port of ${host}. Serve on another.`;
  if (/certificate/i.test(cause)) {
    return `The TLS certificate of ${host} was not accepted (${cause}). To trust a private authority, set NODE_EXTRA_CA_CERTS to its PEM file.`;
  }
  return `Could not reach ${host}: ${cause}`;
}

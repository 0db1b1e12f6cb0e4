import type { JSONRPCRequest, RequestId } from '@modelcontextprotocol/client';
import type { McpChatError } from '../../base/errors.ts';
import { isObject, parseJson } from '../../base/json.ts';
import { cancelled } from '../../base/waiting.ts';

/** A JSON-RPC request, from when it is sent until we let go of its HTTP connection. */
export class OpenRequest {
  readonly id: RequestId;
  readonly method: string;
  readonly #controller = new AbortController();
  /** Aborts its POST, a login that it waits for, and any attempt to resume its stream. */
  readonly signal: AbortSignal = this.#controller.signal;
  /** Resolves to the reason that it ended, which counts only if it has no answer. */
  readonly ended: Promise<McpChatError> = new Promise((resolve) => {
    this.signal.addEventListener('abort', () => resolve(this.signal.reason));
  });
  /** Over Streamable HTTP, where its stream would be resumed. */
  lastEventId?: string;
  /** Over HTTP+SSE, whether its POST has succeeded. */
  accepted = false;

  constructor({ id, method }: JSONRPCRequest) {
    this.id = id;
    this.method = method;
  }

  end(reason: McpChatError = cancelled()): void {
    this.#controller.abort(reason);
  }
}

/** Returns the request that this HTTP request posts, or whose stream it resumes. */
export function requestOf(
  { body, headers }: RequestInit,
  open: Map<string, OpenRequest>,
): OpenRequest | undefined {
  const message = typeof body === 'string' ? parseJson(body) : undefined;
  if (isObject(message)) return 'method' in message ? open.get(String(message.id)) : undefined;
  const resumedAt = new Headers(headers).get('last-event-id');
  return [...open.values()].find(({ lastEventId }) => lastEventId === resumedAt);
}

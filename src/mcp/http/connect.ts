import { McpChatError } from '../../base/errors.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import { Connection } from '../connection.ts';
import type { ServerContext } from '../context.ts';
import { Unreachable } from '../errors.ts';
import { MODERN_REVISION, type Protocol } from '../options.ts';
import { Dropped, Malformed, mayBeRestarting } from './failures.ts';
import { Fetcher } from './fetcher.ts';
import { hasStatus } from './refusal.ts';
import { SseTransport } from './sse.ts';
import { StreamableTransport } from './streamable.ts';

/** One for each server, so that its cookies and its login outlast a connection. */
const fetchers = new WeakMap<ServerContext, Fetcher>();

/** Tries Streamable HTTP, and then the older HTTP+SSE if the refusal suggests that. */
export async function connectHttp(
  spec: HttpSpec,
  context: ServerContext,
  signal: AbortSignal,
): Promise<Connection> {
  const fetcher = fetchers.get(context) ?? new Fetcher(spec, context);
  fetchers.set(context, fetcher);
  const { protocol } = context.options;
  const mayBeOld = protocol !== MODERN_REVISION;
  const overSse = (): Promise<Connection> =>
    Connection.open(new SseTransport(fetcher, context), 'legacy', signal);

  async function overStreamable(era: Protocol): Promise<Connection> {
    try {
      return await Connection.open(new StreamableTransport(fetcher, context), era, signal);
    } catch (error) {
      const cause = ownCause(error);
      if (era !== 'auto' || !(cause instanceof Dropped || cause instanceof Malformed)) throw error;
      // Some legacy servers hang up on a request that they don't know, or answer it with nothing.
      context.mayIgnoreProbe = false;
      const connection = await overStreamable('legacy');
      const message = 'It gives no answer to server/discover, so we went on with initialize.';
      context.report({ rule: 'probe-ignored', message });
      return connection;
    }
  }

  try {
    return await (spec.sse && mayBeOld ? overSse() : overStreamable(protocol));
  } catch (error) {
    if (spec.sse || !mayBeOld || !suggestsSse(ownCause(error))) throw asConnectError(error);
    return overSse().catch((second: unknown) => {
      // If the GET is refused too, this is no HTTP+SSE server, and the first refusal says more.
      throw asConnectError(hasStatus(second, 400, 404, 405) ? error : second);
    });
  }
}

/** Whether this is how an HTTP+SSE server answers a POST to the URL of its stream. */
function suggestsSse(error: unknown): boolean {
  return hasStatus(error, 400, 404, 405) && (error.status !== 400 || !error.rpcError);
}

function asConnectError(error: unknown): unknown {
  const cause = ownCause(error);
  if (cause && mayBeRestarting(cause)) return new Unreachable('connect', cause.message, { cause });
  if (cause?.code === 'server') return new McpChatError('connect', cause.message, { cause });
  return cause ?? error;
}

/** Returns our own error, which the SDK wraps if it is thrown during the probe. */
function ownCause(error: unknown): McpChatError | undefined {
  if (!(error instanceof Error)) return undefined;
  return error instanceof McpChatError ? error : ownCause(error.cause);
}

import { McpChatError } from '../../base/errors.ts';
import type { HttpSpec } from '../../config/server-spec.ts';
import { Connection } from '../connection.ts';
import { type ConnectionContext, MODERN_REVISION, type Protocol } from '../options.ts';
import { DROPPED, PROBE_UNANSWERED, Refusal } from './failures.ts';
import { Fetcher } from './fetcher.ts';
import { SseTransport } from './sse.ts';
import { StreamableTransport } from './streamable.ts';

/** One for each server, so that a login which could not be saved still outlasts a connection. */
const fetchers = new WeakMap<ConnectionContext, Fetcher>();

export async function connectHttp(
  spec: HttpSpec,
  context: ConnectionContext,
  signal: AbortSignal,
): Promise<Connection> {
  const fetcher = fetchers.get(context) ?? new Fetcher(spec, context);
  fetchers.set(context, fetcher);
  const { protocol } = context.options;
  const mayBeOld = protocol !== MODERN_REVISION;
  const overSse = (): Promise<Connection> =>
    Connection.open(new SseTransport(fetcher, context), 'legacy', context, signal);

  async function overStreamable(era: Protocol): Promise<Connection> {
    try {
      return await Connection.open(new StreamableTransport(fetcher, context), era, context, signal);
    } catch (error) {
      if (era !== 'auto' || ownCause(error)?.message !== DROPPED) throw error;
      // Some legacy servers hang up on a request that they don't know.
      const connection = await overStreamable('legacy');
      context.emit({ type: 'finding', finding: { rule: 'probe-ignored', message: PROBE_UNANSWERED } });
      return connection;
    }
  }

  try {
    return await (spec.sse && mayBeOld ? overSse() : overStreamable(protocol));
  } catch (error) {
    if (spec.sse || !mayBeOld || !suggestsSse(error)) throw explained(error);
    return overSse().catch((second: unknown) => {
      // If the GET is refused too, it is no server of the old kind, and the first refusal says more.
      throw explained(second instanceof Refusal && [400, 404, 405].includes(second.status) ? error : second);
    });
  }
}

/** How a server of the old kind answers a POST to the URL of its stream. */
function suggestsSse(error: unknown): boolean {
  const cause = ownCause(error);
  if (!(cause instanceof Refusal)) return false;
  return [404, 405].includes(cause.status) || (cause.status === 400 && !cause.rpcError);
}

function explained(error: unknown): unknown {
  const cause = ownCause(error);
  if (cause?.code === 'server') return new McpChatError('connect', cause.message, { cause });
  return cause ?? error;
}

/** The SDK wraps what is thrown during its probe. */
function ownCause(error: unknown): McpChatError | undefined {
  if (!(error instanceof Error)) return undefined;
  return error instanceof McpChatError ? error : ownCause(error.cause);
}

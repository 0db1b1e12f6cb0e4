import { McpChatError, rootCauseOf } from '../base/errors.ts';
import { excerpt } from '../base/text.ts';
import { anySignal } from '../base/waiting.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import type { Connection } from './connection.ts';
import type { Deadlines } from './deadlines.ts';
import type { ConnectionContext } from './options.ts';
import { connectStdio } from './stdio/connect.ts';

const WAITING_NOTICE_MS = 4000;

/** One attempt to connect, over whichever transport, within the time allowed. */
export async function connectOnce(
  spec: ServerSpec,
  context: ConnectionContext,
  deadlines: Deadlines,
  abandoned: AbortSignal,
): Promise<Connection> {
  const { protocol, connectTimeoutSeconds } = context.options;
  const name = context.name();
  const hint =
    protocol === 'auto' ? ' If it ignores all that comes before initialize, add --protocol legacy.' : '';
  const deadline = deadlines.start(connectTimeoutSeconds);
  const signal = anySignal(deadline.signal, abandoned);
  const waiting = setTimeout(() => {
    if (deadlines.isAsking) return;
    context.emit({ type: 'notice', message: `Still waiting for ${name} to answer.${hint}` });
  }, WAITING_NOTICE_MS);
  try {
    if ('command' in spec) return await connectStdio(spec, context, signal);
    const { connectHttp } = await import('./http/connect.ts');
    return await connectHttp(spec, context, signal);
  } catch (error) {
    if (deadline.signal.aborted) {
      const message = `${name} did not answer within ${connectTimeoutSeconds} s (--connect-timeout allows more).`;
      throw new McpChatError('connect', message + hint);
    }
    if (error instanceof McpChatError) throw error;
    const message = `Could not connect to ${name}: ${excerpt(rootCauseOf(error), 500)}`;
    throw new McpChatError('connect', message, { cause: error });
  } finally {
    clearTimeout(waiting);
    deadline.clear();
  }
}

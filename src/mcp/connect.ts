import { setTimeout as sleep } from 'node:timers/promises';
import type { Advice } from '../base/advice.ts';
import { McpChatError, rootCauseOf, toCodedError } from '../base/errors.ts';
import { excerpt } from '../base/text.ts';
import { anySignal } from '../base/waiting.ts';
import type { StdioSpec } from '../config/server-spec.ts';
import { checkRoots } from './client/roots.ts';
import type { Connection } from './connection.ts';
import type { ServerContext } from './context.ts';
import { isBug, isUnreachable } from './errors.ts';
import type { Protocol } from './options.ts';
import { ServerProcess } from './stdio/process.ts';
import { ExitError } from './stdio/stderr.ts';
import { StdioTransport } from './stdio/transport.ts';

const WAITING_NOTICE_MS = 4000;
const RETRY_MS = 200;

/** Connects over the server's transport. For `waitSeconds`, a remote server that is not listening yet is tried again. */
export async function connect(
  context: ServerContext,
  abandoned: AbortSignal,
  waitSeconds = 0,
): Promise<Connection> {
  const { spec, options, deadlines } = context;
  if (spec.fault) throw spec.fault;
  checkRoots(options.roots);
  const deadline = deadlines.start(options.connectTimeoutSeconds);
  const signal = anySignal(deadline.signal, abandoned);
  const waiting = setTimeout(() => {
    const message = `Still waiting for ${context.name()} to answer.`;
    // An HTTP server has to answer every request somehow, so one that is silent this early is most likely slow.
    const advice = 'command' in spec ? adviceOnSilence(context) : [];
    if (!deadlines.isAsking) context.emit({ type: 'notice', message, advice });
  }, WAITING_NOTICE_MS);
  try {
    if ('command' in spec) return await launch(spec, options.protocol, context, signal);
    const { connectHttp } = await import('./http/connect.ts');
    return await retryWhileUnreachable(() => connectHttp(spec, context, signal), waitSeconds, signal);
  } catch (error) {
    throw deadline.signal.aborted ? timedOut(context) : explain(error, context);
  } finally {
    clearTimeout(waiting);
    deadline.clear();
  }
}

async function launch(
  spec: StdioSpec,
  protocol: Protocol,
  context: ServerContext,
  signal: AbortSignal,
): Promise<Connection> {
  // The server starts up while we load the SDK.
  const transport = new StdioTransport(await ServerProcess.launch(spec), context);
  const { Connection } = await import('./connection.ts');
  try {
    return await Connection.open(transport, protocol, signal);
  } catch (error) {
    if (!(error instanceof ExitError) || protocol !== 'auto' || signal.aborted) throw error;
    // Some older servers exit when they get `server/discover`, so we launch once more without it.
    context.mayIgnoreProbe = false;
    const connection = await launch(spec, 'legacy', context, signal);
    const message = 'It exits when it gets server/discover, so it was launched again with initialize.';
    context.report({ rule: 'probe-exit', message });
    return connection;
  }
}

async function retryWhileUnreachable<T>(
  attempt: () => Promise<T>,
  seconds: number,
  signal: AbortSignal,
): Promise<T> {
  const end = performance.now() + seconds * 1000;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!isUnreachable(error) || performance.now() >= end) throw error;
      await sleep(RETRY_MS, undefined, { signal });
    }
  }
}

/** Skipping the probe helps only with a server that ignores it. */
function adviceOnSilence({ mayIgnoreProbe }: ServerContext): Advice[] {
  return mayIgnoreProbe ? ['legacy-protocol'] : [];
}

function timedOut(context: ServerContext): McpChatError {
  const message = `${context.name()} did not answer within ${context.options.connectTimeoutSeconds} s.`;
  return new McpChatError('connect', message, {
    advice: ['longer-connect-timeout', ...adviceOnSilence(context)],
  });
}

function explain(error: unknown, context: ServerContext): McpChatError {
  if (error instanceof McpChatError || isBug(error)) return toCodedError(error);
  const message = `Could not connect to ${context.name()}: ${excerpt(rootCauseOf(error), 500)}`;
  return new McpChatError('connect', message, { cause: error });
}

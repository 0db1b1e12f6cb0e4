import type { StdioSpec } from '../../config/server-spec.ts';
import type { Connection } from '../connection.ts';
import type { ConnectionContext, Protocol } from '../options.ts';
import { ServerProcess } from './process.ts';
import { ExitError } from './stderr.ts';
import { StdioTransport } from './transport.ts';

export async function connectStdio(
  spec: StdioSpec,
  context: ConnectionContext,
  signal: AbortSignal,
): Promise<Connection> {
  async function attempt(protocol: Protocol): Promise<Connection> {
    // Launch first, so that the server starts up while we load the SDK.
    const transport = new StdioTransport(await ServerProcess.launch(spec), context);
    const { Connection } = await import('../connection.ts');
    return Connection.open(transport, protocol, context, signal);
  }

  const { protocol } = context.options;
  try {
    return await attempt(protocol);
  } catch (error) {
    if (!(error instanceof ExitError) || protocol !== 'auto' || signal.aborted) throw error;
    // Some legacy servers die of a request they don't know. Only a second launch can tell.
    const connection = await attempt('legacy');
    const message = 'It exits when it gets server/discover, so it was launched again with initialize.';
    context.emit({ type: 'finding', finding: { rule: 'probe-exit', message } });
    return connection;
  }
}

import { shorten } from '../base/content.ts';
import { McpChatError } from '../base/errors.ts';
import { MAX_REMARK_CHARS } from './options.ts';
import { hasRoundedInteger } from './repair/results.ts';

/** The server answered with a JSON-RPC error. Its `data` is in the message too, so that the model sees it. */
export class RpcError extends McpChatError {
  readonly rpcCode: number;
  readonly data: unknown;

  constructor({ code, message, data }: { code: number; message: string; data?: unknown }) {
    const lines = [`The server answered with error ${code}: ${shorten(message, MAX_REMARK_CHARS)}`];
    if (data !== undefined && data !== null)
      lines.push(`Its data: ${shorten(JSON.stringify(data), MAX_REMARK_CHARS)}`);
    if (hasRoundedInteger(data))
      lines.push('An integer in it is above 2^53, so its last digits may be wrong here.');
    super('server', lines.join('\n'));
    this.rpcCode = code;
    this.data = data;
  }
}

/** Nothing answers at a remote server's address, as happens while it restarts. */
export class Unreachable extends McpChatError {}

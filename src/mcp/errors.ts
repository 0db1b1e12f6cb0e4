import { shorten } from '../base/content.ts';
import { McpChatError, systemCodeOf } from '../base/errors.ts';
import { type Elicitation, MAX_REMARK_CHARS } from './options.ts';
import { hasRoundedInteger } from './repair/numbers.ts';
import { ExitError } from './stdio/stderr.ts';

/** The server answered with a JSON-RPC error. Its `data` is in the message too, so that the model sees it. */
export class RpcError extends McpChatError {
  readonly rpcCode: number;
  readonly data: unknown;

  constructor(error: { code: number; message: string; data?: unknown }) {
    const { code, message, data } = error;
    const reason = shorten(message, MAX_REMARK_CHARS);
    super('server', `The server answered with error ${code}: ${reason}${describeErrorData(data)}`, {
      cause: error,
    });
    this.rpcCode = code;
    this.data = data;
  }
}

/** The lines to append to the message of a JSON-RPC error, if it has `data`. */
export function describeErrorData(data: unknown): string {
  if (data === undefined || data === null) return '';
  const rounded = hasRoundedInteger(data)
    ? '\nAn integer in it is above 2^53, so its last digits may be wrong.'
    : '';
  return `\nIts data: ${shorten(JSON.stringify(data), MAX_REMARK_CHARS)}${rounded}`;
}

/** Nothing answers at a remote server's address, as happens while it restarts. */
export class Unreachable extends McpChatError {}

export function isUnreachable(error: unknown): boolean {
  return error instanceof Unreachable || (error instanceof Error && isUnreachable(error.cause));
}

/** For a tool call that was sent and never answered. Without this, a model would simply call again. */
export function mayHaveRun(error: McpChatError): McpChatError {
  return withNote(error, 'The call may have run.');
}

export function didNotRun(error: McpChatError): McpChatError {
  return withNote(error, 'The call did not run.');
}

function withNote(error: McpChatError, note: string): McpChatError {
  if (error instanceof ExitError) return new ExitError(error.code, `${error.summary} ${note}`, error.stderr);
  return new McpChatError(error.code, `${error.message} ${note}`, { cause: error, advice: error.advice });
}

/** The SDK reports a server's faults with errors of its own or plain ones. These kinds come from wrong code. */
export function isBug(error: unknown): boolean {
  const kinds = [TypeError, RangeError, ReferenceError];
  return kinds.some((kind) => error instanceof kind) && systemCodeOf(error) === undefined;
}

const askedBeforeFailing = new WeakMap<object, Elicitation[]>();

export function keepElicitations(error: unknown, elicitations: Elicitation[]): void {
  if (error instanceof Error) askedBeforeFailing.set(error, elicitations);
}

/** The questions that a server asked during the call which failed with this error. */
export function elicitationsOf(error: unknown): Elicitation[] {
  return (error instanceof Error && askedBeforeFailing.get(error)) || [];
}

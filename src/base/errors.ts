import type { Advice } from './advice.ts';

export type ErrorCode =
  | 'tool_error'
  | 'schema_mismatch'
  | 'server'
  | 'timeout'
  | 'api'
  | 'usage'
  | 'config'
  | 'no_key'
  | 'unknown_tool'
  | 'bad_arguments'
  | 'connect'
  | 'cancelled'
  | 'internal';

/** A failure with a stable code, and a message that is written for the user. */
export class McpChatError extends Error {
  override readonly name = 'McpChatError';
  readonly code: ErrorCode;
  readonly advice?: Advice[];

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & { advice?: Advice[] }) {
    super(message, options);
    this.code = code;
    this.advice = options?.advice;
  }
}

/** Every failure that we expect gets its code where it arises, so any other error is a bug of ours. */
export function toCodedError(error: unknown): McpChatError {
  if (error instanceof McpChatError) return error;
  const message = `This is a bug in mcp-chat: ${messageOf(error)}`;
  return new McpChatError('internal', message, { cause: error });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT` or `ECONNREFUSED` of a system error, which `fetch` buries among its causes. */
export function systemCodeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if ('code' in error && typeof error.code === 'string' && /^(E[A-Z_]+|UND_\w+)$/.test(error.code)) {
    return error.code;
  }
  return systemCodeOf(error.cause);
}

/** The innermost message, since the outer ones of a network failure only say "fetch failed". */
export function rootCauseOf(error: unknown): string {
  if (error instanceof Error && error.cause instanceof Error) return rootCauseOf(error.cause);
  return messageOf(error) || (systemCodeOf(error) ?? 'unknown error');
}

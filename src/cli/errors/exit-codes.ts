import type { ErrorCode } from '../../base/errors.ts';

export const STOPPED_EARLY = 4;

export const EXIT_CODES: Record<ErrorCode, number> = {
  tool_error: 1,
  schema_mismatch: 1,
  server: 1,
  timeout: 1,
  api: 1,
  internal: 1,
  usage: 2,
  config: 2,
  no_key: 2,
  unknown_tool: 2,
  bad_arguments: 2,
  connect: 3,
  cancelled: 130,
};

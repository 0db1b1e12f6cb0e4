import { type ErrorCode, McpChatError } from '../../base/errors.ts';

/** Enough to reach back over a stack trace to the message above it. */
const KEPT_LINES = 50;

/** The last lines that a server wrote to stderr. */
export class StderrTail {
  readonly lines: string[] = [];

  add(line: string): this {
    if (this.lines.push(line) > KEPT_LINES) this.lines.shift();
    return this;
  }
}

/** A server died. Its stderr is in the message, for the user; the model gets `summary` alone. */
export class ExitError extends McpChatError {
  readonly summary: string;
  readonly stderr: string[];

  constructor(code: ErrorCode, summary: string, stderr: string[]) {
    const quoted = stderr.map((line) => `\n  ${line}`).join('');
    super(code, quoted.trim() ? `${summary} Its last lines on stderr:${quoted}` : summary);
    this.summary = summary;
    this.stderr = stderr;
  }
}

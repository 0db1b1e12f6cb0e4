import { type ErrorCode, toCodedError } from '../../base/errors.ts';
import { describeFinding, type Finding } from '../../base/findings.ts';
import type { ServerEvent } from '../../mcp/options.ts';
import { ExitError, StderrTail } from '../../mcp/stdio/stderr.ts';
import type { Terminal } from '../../terminal/terminal.ts';
import { dim, lines } from '../../terminal/text.ts';
import { describeError } from '../errors/describe.ts';

const MAX_WARNINGS_OF_A_KIND = 5;
const SERVER_FAULTS: ErrorCode[] = ['server', 'connect', 'timeout', 'tool_error', 'schema_mismatch'];

/** Shows what servers say on the side: logs, stderr, and the faults that we worked around. */
export class ServerOutput {
  /** For `--strict`. */
  findings = 0;
  readonly #terminal: Terminal;
  readonly #liveStderr: boolean;
  readonly #verbose: boolean;
  readonly #onWarning?: (message: string) => void;
  readonly #warned = new Map<string, number>();
  readonly #heldStderr = new Map<string, StderrTail>();

  constructor(
    terminal: Terminal,
    {
      liveStderr,
      verbose,
      onWarning,
    }: { liveStderr: boolean; verbose: boolean; onWarning?: (message: string) => void },
  ) {
    this.#onWarning = onWarning;
    this.#terminal = terminal;
    this.#verbose = verbose;
    this.#liveStderr = liveStderr && !terminal.quiet;
  }

  show(event: ServerEvent, server: string): void {
    if (event.type === 'log') this.#terminal.notice(`[LOG/${event.level.toUpperCase()}] ${event.text}`);
    else if (event.type === 'notice') this.#terminal.note(event.message);
    else if (event.type === 'finding') this.#warn(event.finding, server);
    else if (event.type === 'changed') this.#terminal.note(`${server} has changed.`);
    else if (this.#liveStderr) this.#terminal.notice(event.line);
    else this.#heldStderr.set(server, (this.#heldStderr.get(server) ?? new StderrTail()).add(event.line));
  }

  /** A failure, with what its server wrote to stderr unless that has been shown already. */
  showError(thrown: unknown, prefix = ''): void {
    const error = toCodedError(thrown);
    const { code } = error;
    if (code === 'cancelled') return;
    if (error instanceof ExitError) this.startAfresh();
    else if (SERVER_FAULTS.includes(code)) this.showHeldStderr();
    this.#terminal.error(
      prefix +
        (error instanceof ExitError && this.#liveStderr
          ? error.summary
          : describeError(error, this.#verbose)),
    );
  }

  showHeldStderr(): void {
    for (const [server, tail] of this.#heldStderr) {
      this.#terminal.note(
        dim(lines([`${server} wrote to stderr:`, ...tail.lines.map((line) => `  ${line}`)])),
      );
    }
    this.startAfresh();
  }

  /** Forgets the stderr so far, which says nothing of what is about to be tried. */
  startAfresh(): void {
    this.#heldStderr.clear();
  }

  /** After a reload, the author wants to know again what is still wrong. */
  resetWarnings(): void {
    this.#warned.clear();
  }

  #warn(finding: Finding, server: string): void {
    this.findings++;
    this.#onWarning?.(describeFinding(finding, server));
    const kind = `${finding.rule} ${server}`;
    const nth = (this.#warned.get(kind) ?? 0) + 1;
    this.#warned.set(kind, nth);
    if (nth <= MAX_WARNINGS_OF_A_KIND) this.#terminal.warn(describeFinding(finding, server));
    else if (nth === MAX_WARNINGS_OF_A_KIND + 1)
      this.#terminal.warn(`${server} has more like that. \`mcp-chat check\` lists them.`);
  }
}

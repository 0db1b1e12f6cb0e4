import { DEFAULTS } from '../../base/defaults.ts';
import { count, excerpt, formatDuration, formatNumber } from '../../base/text.ts';
import type { Call, FinishedCall } from '../../chat/calls.ts';
import type { LoopEvent } from '../../chat/events.ts';
import type { QueryResult, Usage } from '../../chat/public-types.ts';
import { clip } from '../../terminal/layout.ts';
import { ReplyWriter } from '../../terminal/reply-writer.ts';
import { safeJson } from '../../terminal/sanitize.ts';
import { cyan, dim, green, red, type Text, yellow } from '../../terminal/text.ts';
import type { CommandContext } from '../context/context.ts';

const WAITING = 'Waiting for the model';

/** Shows the loop's events as they happen: the chat's on stdout, and those on the way to `-p`'s answer on stderr. */
export class Transcript {
  readonly #context: CommandContext;
  readonly #isAside: boolean;
  #writing?: { kind: 'text' | 'thinking'; writer: ReplyWriter };
  /** With `-p`, text waits until a tool call shows that it is not the answer. */
  #heldText = '';

  constructor(context: CommandContext) {
    this.#context = context;
    this.#isAside = context.invocation.options.print !== undefined;
  }

  show(event: LoopEvent): void {
    const { terminal } = this.#context;
    if (event.type === 'text' || event.type === 'thinking') {
      this.#stream(event.type, event.text);
      return;
    }
    this.#endStream();
    if (event.type !== 'waiting' && event.type !== 'warning') terminal.status.stop(WAITING);
    switch (event.type) {
      case 'waiting':
        terminal.status.start(WAITING, WAITING);
        break;
      case 'retry':
        this.#heldText = '';
        break;
      case 'warning':
        terminal.warn(event.message);
        break;
      case 'tool_call':
        this.#showCall(event.call);
        break;
      case 'progress':
        terminal.status.update(event.call, event.progress);
        break;
      case 'tool_result':
        terminal.status.stop(event.call);
        this.#showResult(event.finished);
        break;
      case 'done':
        terminal.status.stopAll();
        this.#showEnding(event.result, event.calls);
    }
  }

  #stream(kind: 'text' | 'thinking', text: string): void {
    const { terminal } = this.#context;
    if (kind === 'text' && this.#isAside) {
      this.#endStream();
      this.#heldText += text;
    } else if (text !== '' && !(kind === 'thinking' && terminal.quiet)) {
      if (this.#writing?.kind !== kind) this.#endStream();
      const stream = this.#isAside ? 'stderr' : 'stdout';
      this.#writing ??= { kind, writer: new ReplyWriter(terminal, kind, stream) };
      if (this.#writing.writer.push(text)) terminal.status.stop(WAITING);
      // The spinner comes back when nothing shows for a while, as during a long table.
      terminal.status.start(WAITING, WAITING);
    }
  }

  #endStream(): void {
    this.#writing?.writer.end();
    this.#writing = undefined;
  }

  #showCall(call: Call): void {
    if (this.#heldText.trim()) this.#detail(this.#heldText.trim());
    this.#heldText = '';
    this.#detail(cyan(`[Calling tool ${excerpt(call.label, 300)} with args ${safeJson(call.arguments)}]`));
    this.#context.terminal.status.start(call, call.label);
  }

  #showResult({ label, ending, blocks, isError, started, ms }: FinishedCall): void {
    const { terminal, serverOutput } = this.#context;
    const result = 'result' in ending ? ending.result : undefined;
    if (!isError && Array.isArray(result?.structuredContent)) {
      this.#detail(cyan(`[${excerpt(label, 300)} returned ${result.structuredContent.length} items]`));
    }
    const start = blocks
      .slice(0, 5)
      .map((block) => (block.type === 'text' ? excerpt(block.text, 500) : '[image]'))
      .join(' ');
    const summary = `${label}${started ? ` (${formatDuration(ms)})` : ''}: ${start || 'no content'}`;
    this.#detail(['  ', isError ? red('✗ ') : green('✓ '), dim(clip(summary, terminal.width - 5))]);

    if ('failure' in ending && ending.failure instanceof Error)
      serverOutput.showError(ending.failure, `${label}: `);
    else if (result?.verdict.kind === 'mismatch') terminal.warn(result.verdict.reason);
    else if (result?.isError) serverOutput.showHeldStderr();
  }

  #showEnding({ outcome, error, usage }: QueryResult, calls: FinishedCall[]): void {
    const { terminal, invocation } = this.#context;
    const notices: Partial<Record<QueryResult['outcome'], string>> = {
      cut_off: '[Reply cut off at the max_tokens limit]',
      refused: '[The model declined to answer; the query is not kept in history]',
      empty: '[The model gave no answer]',
      turn_limit: `[Stopped after ${invocation.options.maxTurns ?? DEFAULTS.maxTurns} tool-use turns]`,
      cancelled: '[Cancelled]',
    };
    const notice = notices[outcome];
    if (notice && this.#isAside) terminal.note(yellow(notice));
    else if (notice) terminal.print(yellow(notice));
    if (outcome === 'failed' && error) terminal.error(error.message);
    const toolsRan = calls.some((call) => call.started);
    if (toolsRan && (outcome === 'failed' || outcome === 'refused')) {
      terminal.tell(
        yellow('Tools had already run for this query. What they did stands, but history does not keep it.'),
      );
    }
    if (!error) this.#detail(dim(describeUsage(usage)));
  }

  /** What `--quiet` leaves out. */
  #detail(text: Text): void {
    const { terminal } = this.#context;
    if (this.#isAside) terminal.note(text);
    else if (!terminal.quiet) terminal.print(text);
  }
}

export function describeUsage(usage: Usage): string {
  const input = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  return `${count(input, 'token')} in (${formatNumber(usage.cacheReadTokens)} cached), ${formatNumber(usage.outputTokens)} out`;
}

import type { JSONRPCMessage, JSONRPCRequest, RequestId } from '@modelcontextprotocol/client';
import type { JsonObject } from '../../base/json.ts';
import { excerpt } from '../../base/text.ts';
import { type ConnectionContext, MAX_MESSAGE_BYTES } from '../options.ts';
import { BaseTransport } from '../transport.ts';
import { idInFragment, idOfBrokenAnswer, parseLine } from './framing.ts';
import { LineSplitter } from './lines.ts';
import { ProbeWatch } from './probe.ts';
import type { ServerProcess } from './process.ts';
import { ExitError, StderrTail } from './stderr.ts';

const METHOD_NOT_FOUND = -32601;
const MAX_STDERR_LINE_BYTES = 8000;
const MAX_STRAY_LINES_REPORTED = 5;

/** MCP over a child's pipes: one JSON message a line. */
export class StdioTransport extends BaseTransport {
  // The SDK knows a stdio transport by these two, and only there takes a failed probe for a legacy server.
  readonly pid: number | undefined;
  readonly stderr = new StderrTail();

  readonly #process: ServerProcess;
  #probe?: ProbeWatch;
  /** Whether an error with no id could be about a notification, which some servers answer. */
  #justNotified = false;
  #strayLines = 0;
  #closing = false;
  #death?: string;
  #ended = false;

  constructor(process: ServerProcess, context: ConnectionContext) {
    super(context);
    this.#process = process;
    this.pid = process.child.pid;
    const stdout = new LineSplitter(MAX_MESSAGE_BYTES, {
      line: (line) => this.#onStdout(line),
      tooLong: (fragment, end) => this.#onOversized(idInFragment(fragment, end)),
    });
    const stderr = new LineSplitter(MAX_STDERR_LINE_BYTES, {
      line: (line) => this.#onStderr(line.trimEnd()),
      tooLong: (fragment, end) => this.#onStderr(end === 'start' ? `${fragment}…` : `…${fragment}`),
    });
    process.child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
    process.child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
    void process.ended.then((how) => {
      stdout.flush();
      stderr.flush();
      this.#onEnded(how);
    });
  }

  async start(): Promise<void> {
    if (this.#ended) throw new Error('The server is gone.');
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.#probe?.stop();
    this.ignoredEndOfInput = !(await this.#process.stop());
  }

  loss(code: 'connect' | 'server'): ExitError | undefined {
    if (this.#death === undefined) return undefined;
    const when = code === 'connect' ? ' before it could be connected to' : '';
    return new ExitError(code, `The server ${this.#death}${when}.`, this.stderr.lines);
  }

  protected async transmit(message: JSONRPCMessage): Promise<void> {
    if ('method' in message && 'id' in message && message.method === 'server/discover') this.#watch(message);
    if (!('method' in message && 'id' in message)) this.#justNotified = true;
    this.#process.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  protected override receiveAnswer(id: RequestId | undefined, answer: JsonObject): void {
    const meant = id ?? (this.#probe || !answer.error ? undefined : this.#soleRequest());
    if (!this.#probe?.observe(id, answer)) this.#probe = undefined;
    if (id !== undefined) this.#justNotified = false;
    super.receiveAnswer(meant, answer);
  }

  /** A server that could not read a request answers it without an id, which is clear if it has just one. */
  #soleRequest(): number | undefined {
    const requests = [...this.pending.keys()].map(Number).filter(Number.isInteger);
    if (requests.length === 1 && !this.#justNotified) return requests[0];
    const message = 'It sent an error with no id, and we could not tell what it was about. --trace shows it.';
    this.report('result-malformed', message);
    return undefined;
  }

  #watch(probe: JSONRPCRequest): void {
    this.#probe = new ProbeWatch(probe, {
      send: (nudge) => void this.send(nudge),
      giveUp: (id, how) => {
        this.#probe = undefined;
        const message = `It ${how} server/discover, so we went on with initialize.`;
        this.report('probe-ignored', message);
        this.fail(id, 'Method not found', METHOD_NOT_FOUND);
      },
    });
  }

  #onStdout(line: string): void {
    const { messages, stray } = parseLine(line);
    const broken = idOfBrokenAnswer(stray);
    if (stray) this.trace('received', 'stdout', stray);
    if (broken !== undefined) this.#onBrokenAnswer(broken);
    else if (stray) this.#onStray(stray);
    for (const message of messages) this.receive(message);
  }

  #onBrokenAnswer(id: number): void {
    this.report(
      'message-malformed',
      'An answer is not JSON. The usual cause is NaN or Infinity, which JSON lacks.',
    );
    this.fail(id, "The server's answer is not valid JSON. --trace shows it.");
  }

  #onStray(text: string): void {
    if (++this.#strayLines > MAX_STRAY_LINES_REPORTED) return;
    const advice = ' The usual cause is console.log, print, or the banner of `npm start` (use `npm run -s`).';
    const message = `Stray text on stdout was skipped: "${excerpt(text, 200)}".${this.#strayLines === 1 ? advice : ''}`;
    this.report('stdout-noise', message);
  }

  #onOversized(id: number | undefined): void {
    if (id === undefined) return;
    this.fail(id, `The server's answer is over the limit of ${MAX_MESSAGE_BYTES / 2 ** 20} MiB.`);
  }

  #onStderr(line: string): void {
    this.trace('received', 'stderr', line);
    this.stderr.add(line);
    this.context.emit({ type: 'stderr', line });
  }

  #onEnded(how: string): void {
    this.#ended = true;
    if (!this.#closing) this.#death = how;
    // What it started may have outlived it.
    void this.close();
    this.onclose?.();
  }
}

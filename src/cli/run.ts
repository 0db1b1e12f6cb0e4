import { McpChatError, messageOf } from '../base/errors.ts';
import type { Trace } from '../base/trace.ts';
import { untilAborted } from '../base/waiting.ts';
import { type Credentials, findCredentials } from '../config/credentials.ts';
import { loadEnvironment, type Settings } from '../config/environment.ts';
import { homeDirectory } from '../config/home.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import type { ServerOptions } from '../mcp/options.ts';
import { Server } from '../mcp/server.ts';
import type { Terminal } from '../terminal/terminal.ts';
import type { Invocation } from './command-line.ts';
import { ServerOutput } from './server-output.ts';
import { serverSpecs } from './server-specs.ts';

interface Prepared {
  settings: Settings;
  specs: ServerSpec[];
  credentials?: Credentials;
  trace?: Trace;
  /** All of stdin, when `-` stood for it. */
  stdin?: string;
}

/** One run of a command that connects: all that its front end has to work with. */
export class Run {
  /** Those that connected, in the order in which they were named. */
  readonly servers: Server[] = [];
  readonly unreachable = new Set<Server>();
  readonly serverOutput: ServerOutput;
  readonly home: string;
  readonly #created: Server[] = [];
  #warnedOfSaving = false;

  /** Whatever can be found wrong without a server is found here, before one is launched. */
  static async prepare(invocation: Invocation, terminal: Terminal, signal: AbortSignal): Promise<Run> {
    const { command, options, operands } = invocation;
    const settings = await loadEnvironment(process.env, options.dotenv);
    const trace =
      options.trace === undefined
        ? undefined
        : await (await import('./trace.ts')).openTrace(options.trace, settings, terminal);
    const takesStdin = options.print === '-' || (operands.length === 2 && operands[1] === '-');
    const stdin = takesStdin ? await untilAborted(terminal.readStdin(), signal) : undefined;
    if ((stdin ?? options.print)?.trim() === '') {
      throw new McpChatError(
        'usage',
        takesStdin ? 'Nothing came on standard input.' : '-p needs a question.',
      );
    }
    const specs = await untilAborted(serverSpecs(invocation, { settings, terminal, trace }), signal);
    if (trace) (await import('./trace.ts')).hideHeaders(specs, trace);
    const credentials = command === 'chat' ? findCredentials(settings) : undefined;
    return new Run(invocation, terminal, signal, { settings, specs, credentials, trace, stdin });
  }

  private constructor(
    readonly invocation: Invocation,
    readonly terminal: Terminal,
    /** Aborts when the process is told to stop. */
    readonly signal: AbortSignal,
    readonly prepared: Prepared,
  ) {
    const { command, options } = invocation;
    this.serverOutput = new ServerOutput(terminal, {
      liveStderr: options.verbose || command === 'shell' || command === 'call',
      onWarning: options.jsonl ? (message) => terminal.printJson({ type: 'warning', message }) : undefined,
    });
    this.home = homeDirectory(prepared.settings.shell);
  }

  /** All at the same time. One that fails is reported; only if none is left does the run fail. */
  async connect(): Promise<void> {
    const all = this.prepared.specs.map((spec) => this.createServer(spec));
    const connecting = all.map((server) => server.connect(this.signal));
    const outcomes = await this.terminal.status.during('Connecting', () => Promise.allSettled(connecting));
    for (const [index, server] of all.entries()) {
      const outcome = outcomes[index];
      if (outcome?.status !== 'rejected') {
        this.servers.push(server);
      } else if (all.length === 1 || this.signal.aborted) {
        throw outcome.reason;
      } else {
        this.unreachable.add(server);
        this.terminal.error(`${server.name}: ${messageOf(outcome.reason)}`);
      }
    }
    this.serverOutput.startAfresh();
    if (this.servers.length === 0) throw this.connectError;
  }

  get connectError(): McpChatError | undefined {
    const names = Array.from(this.unreachable, ({ name }) => name);
    return names.length > 0
      ? new McpChatError('connect', `Could not connect to ${names.join(', ')}.`)
      : undefined;
  }

  createServer(spec: ServerSpec, overrides: Partial<ServerOptions> = {}): Server {
    const { terminal, invocation } = this;
    const { protocol, timeout, connectTimeout } = invocation.options;
    const showLogin = (url: URL, name: string): void =>
      void import('./browser.ts').then((browser) => browser.showLogin(url, name, terminal));
    const server = new Server(spec, {
      protocol,
      timeoutSeconds: timeout,
      connectTimeoutSeconds: connectTimeout,
      followChanges: invocation.command === 'shell' || this.prepared.credentials !== undefined,
      onEvent: (event, name) => this.serverOutput.show(event, name),
      elicit: async (request, name, signal) =>
        (await import('./elicitation.ts')).elicit(request, name, terminal, signal),
      trace: this.prepared.trace,
      auth: { home: this.home, showLogin: terminal.canAsk ? showLogin : undefined },
      ...overrides,
    });
    this.#created.push(server);
    return server;
  }

  /** A full disk fails every write, and is worth one warning. */
  readonly onWriteError = (reason: string): void => {
    if (!this.#warnedOfSaving) this.terminal.warn(`Could not save, so this run may not be kept: ${reason}`);
    this.#warnedOfSaving = true;
  };

  async close(): Promise<void> {
    await Promise.all(this.#created.map((server) => server.close()));
  }
}

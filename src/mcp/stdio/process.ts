import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { McpChatError, messageOf, systemCodeOf } from '../../base/errors.ts';
import { endsWithin } from '../../base/waiting.ts';
import type { StdioSpec } from '../../config/server-spec.ts';
import { resolveCommand } from './launch/command.ts';

/** How long a server gets to exit after end of input, and again after SIGTERM. */
export const GRACE_MS = 1000;
/** How long a dead server's children get to finish writing, and to exit after SIGTERM. */
const DRAIN_MS = 100;
const WINDOWS = process.platform === 'win32';

const running = new Set<ServerProcess>();

function killAll(): void {
  for (const server of running) server.signal('SIGKILL');
}

/** A launched server, together with every process that it starts in turn. */
export class ServerProcess {
  readonly child: ChildProcessWithoutNullStreams;
  /** How it ended, such as "exited with code 9", once its output has been read. */
  readonly ended: Promise<string>;
  readonly #exited: Promise<unknown>;
  /** Resolves when every process that held its pipes has gone too. */
  readonly #closed: Promise<unknown>;
  #stopping?: Promise<boolean>;
  #hungUp = false;

  static async launch(spec: StdioSpec): Promise<ServerProcess> {
    const { command, args } = resolveCommand(spec);
    // Windows needs help to launch `npx` and other `.cmd` files without a shell.
    const start = WINDOWS ? (await import('cross-spawn')).default.spawn : spawn;
    try {
      // A process group of its own lets us stop the whole tree, and keeps Ctrl-C from reaching it.
      const child = start(command, args, {
        env: spec.env,
        cwd: spec.cwd,
        detached: !WINDOWS,
        windowsHide: true,
      });
      await once(child, 'spawn');
      return new ServerProcess(child);
    } catch (error) {
      const reason =
        systemCodeOf(error) === 'ENOENT'
          ? 'the interpreter on its #! line was not found. Check that line, and that it does not end in CRLF'
          : messageOf(error);
      throw new McpChatError('connect', `Could not launch ${spec.command}: ${reason}.`, { cause: error });
    }
  }

  private constructor(child: ChildProcessWithoutNullStreams) {
    this.child = child;
    if (running.size === 0) process.on('exit', killAll);
    running.add(this);
    // A closed pipe usually means that it died, and then its exit code says more. If it lives on, it is stopped.
    const stopUnlessGone = async (): Promise<void> => {
      if (this.#stopping || (await endsWithin(this.#exited, GRACE_MS))) return;
      this.#hungUp = true;
      await this.stop();
    };
    child.stdin.on('error', stopUnlessGone);
    child.stdout.on('end', stopUnlessGone);
    this.#closed = new Promise((resolve) => child.once('close', resolve));
    this.#exited = new Promise((resolve) => child.once('exit', resolve));
    this.ended = this.#exited.then(async () => {
      if (!(await endsWithin(this.#closed, DRAIN_MS))) await nextTurn();
      if (this.#hungUp) return 'closed its stdin or stdout';
      return child.signalCode ? `was killed by ${child.signalCode}` : `exited with code ${child.exitCode}`;
    });
  }

  /** End of input, then SIGTERM, then SIGKILL. Returns whether end of input was enough. */
  stop(graceMs: number = GRACE_MS): Promise<boolean> {
    this.#stopping ??= this.#escalate(graceMs);
    return this.#stopping;
  }

  /** Signals the whole tree, and returns whether any of it was still there. */
  signal(signal: NodeJS.Signals | 0): boolean {
    const { pid, exitCode } = this.child;
    if (pid === undefined) return false;
    if (WINDOWS) {
      if (exitCode === null) spawnSync('taskkill', ['/pid', String(pid), '/t', '/f'], { windowsHide: true });
      return false;
    }
    try {
      return process.kill(-pid, signal);
    } catch {
      return false;
    }
  }

  async #escalate(graceMs: number): Promise<boolean> {
    this.child.stdin.end();
    const leftByItself = await endsWithin(this.#exited, graceMs);
    if (this.signal('SIGTERM')) {
      await endsWithin(this.#closed, GRACE_MS);
      // Only briefly, since in a container the group may consist of zombies that nobody reaps.
      const deadline = Date.now() + DRAIN_MS;
      while (this.signal(0) && Date.now() < deadline) await sleep(10);
      this.signal('SIGKILL');
    }
    await this.ended;
    for (const pipe of this.child.stdio) pipe?.destroy();
    running.delete(this);
    if (running.size === 0) process.off('exit', killAll);
    return leftByItself;
  }
}

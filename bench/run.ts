import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { spawn as spawnOnTerminal } from '@lydell/node-pty';
import { program, scratchFolder } from './setting.ts';

/** One run of a Node program. It counts only if it exits as it should, having printed what it should. */
export interface Job {
  args: string[];
  prints: string;
  /** By default 0. */
  exitCode?: number;
  /** For what `prints` can't say. */
  verify?(output: string): boolean;
  env?: Record<string, string>;
  /** Its working and home folder. By default a new one for each run. */
  home?: string;
  input?: string;
  /** Runs it on a pseudo-terminal, and types each key's value once that key has been shown. */
  typing?: Record<string, string>;
  /** Left off where a millisecond counts, since it takes a preload. */
  weigh?: boolean;
}

export interface Sample {
  ms: number;
  /** Until `prints` had been printed. */
  printedMs: number;
  /** These two are the client's own, and are not numbers unless the job is weighed. */
  peakMB: number;
  cpuMs: number;
}

interface Place {
  cwd: string;
  env: Record<string, string>;
}

type Ending = { code: number | null; errors: string };

const HANG_MS = 300_000;

export async function runOnce(job: Job): Promise<Sample> {
  const cwd = job.home ?? scratchFolder();
  const peakFile = join(cwd, 'peak');
  // Nothing else is inherited, so that no real key or proxy can reach a client.
  const env = { PATH: process.env.PATH ?? '', HOME: cwd, MCP_CHAT_HOME: join(cwd, 'state'), ...job.env };
  const place = { cwd, env: { ...env, PEAK_MEMORY_FILE: peakFile } };
  const args = [...(job.weigh ? ['--require', program('peak-memory.cjs')] : []), ...job.args];
  const chunks: string[] = [];
  const isPrinted = lookoutFor(job.prints);
  let printedMs: number | undefined;

  const start = performance.now();
  const { code, errors } = await (job.typing ? onTerminal : onPipes)(args, place, job, (chunk) => {
    chunks.push(chunk);
    if (isPrinted(chunk)) printedMs ??= performance.now() - start;
  });
  const ms = performance.now() - start;

  const output = chunks.join('');
  if (code !== (job.exitCode ?? 0) || printedMs === undefined || job.verify?.(output) === false) {
    const ending = `${output.slice(-1000)}\n${errors.slice(-1000)}`;
    throw new Error(`A run went wrong (exit code ${code}): node ${args.join(' ')}\n${ending}`);
  }
  const [peakKiB, cpuMs] = job.weigh ? readFileSync(peakFile, 'utf8').split(' ') : [];
  return { ms, printedMs, peakMB: Number(peakKiB) / 1024, cpuMs: Number(cpuMs) };
}

function onPipes(args: string[], place: Place, job: Job, onOutput: (chunk: string) => void): Promise<Ending> {
  const child = spawn(process.execPath, args, { ...place, timeout: HANG_MS, killSignal: 'SIGKILL' });
  let errors = '';
  child.stdin.on('error', () => {}).end(job.input);
  child.stdout.setEncoding('utf8').on('data', onOutput);
  child.stderr.setEncoding('utf8').on('data', (chunk) => {
    errors += chunk;
  });
  return new Promise((resolve) => child.on('close', (code) => resolve({ code, errors })));
}

function onTerminal(
  args: string[],
  place: Place,
  job: Job,
  onOutput: (chunk: string) => void,
): Promise<Ending> {
  const terminal = spawnOnTerminal(process.execPath, args, { ...place, name: 'xterm-256color', cols: 100 });
  const hang = setTimeout(() => terminal.kill('SIGKILL'), HANG_MS);
  const cues = Object.entries(job.typing ?? {}).map(([cue, keys]) => ({ isShown: lookoutFor(cue), keys }));
  terminal.onData((chunk) => {
    onOutput(chunk);
    if (cues[0]?.isShown(chunk)) terminal.write(cues.shift()?.keys ?? '');
  });
  return new Promise((resolve) =>
    terminal.onExit(({ exitCode, signal }) => {
      clearTimeout(hang);
      resolve({ code: signal ? null : exitCode, errors: '' });
    }),
  );
}

/** Finds a text in a stream of chunks, without reading any of them twice. */
function lookoutFor(text: string): (chunk: string) => boolean {
  let recent = '';
  return (chunk) => {
    recent = recent.slice(-text.length) + chunk;
    return recent.includes(text);
  };
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { type ApiOptions, type Script, startApi } from './stand-in-api.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** The built command. `MCP_CHAT_TEST_BIN` tests another build of it. */
export const BIN = process.env.MCP_CHAT_TEST_BIN ?? join(ROOT, 'dist/cli/bin.js');
/** Nothing listens here, so a test that names no stand-in reaches no host. */
const NOWHERE = 'http://127.0.0.1:9';

export const referenceServer = (name: 'everything' | 'filesystem' | 'memory') => [
  process.execPath,
  join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
];

export function scratchFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'mcp-chat-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** For a program that must be told its port. */
export async function freePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}

/** A stand-in API that fails the test if it had to refuse a request. */
export async function standIn(script?: Script, options?: ApiOptions) {
  const api = await startApi(script, options);
  onTestFinished(() => api.close());
  return api;
}

export interface RunOptions {
  /** Added to a clean environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Also the home folder. By default a new, empty one. */
  cwd?: string;
  input?: string | Buffer;
}

/** Nothing is inherited but PATH, so that no real key can reach the product. */
export function cleanEnvironment(home: string, extra: RunOptions['env'] = {}): Record<string, string> {
  const variables = {
    PATH: process.env.PATH,
    HOME: home,
    MCP_CHAT_HOME: join(home, 'state'),
    ANTHROPIC_BASE_URL: NOWHERE,
    NWS_BASE_URL: NOWHERE,
    NODE_V8_COVERAGE: process.env.MCP_CHAT_TEST_COVERAGE,
    ...extra,
  };
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined));
}

/** Any server can be slow to start on a busy machine, so a finished run's stderr leaves out the notice of that. */
export const withoutWaitingNotice = (stderr: string) => stderr.replace(/^Still waiting for .*\n/gm, '');

/** Starts the built command on pipes. Its stdin stays open unless `input` is given. */
export function start(args: string[], { env, cwd = scratchFolder(), input }: RunOptions = {}) {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: cleanEnvironment(cwd, env) });
  const chunks = { stdout: [], stderr: [] };
  child.stdout.on('data', (chunk) => chunks.stdout.push(chunk));
  child.stderr.on('data', (chunk) => chunks.stderr.push(chunk));
  child.stdin.on('error', () => {});
  if (input !== undefined) child.stdin.end(input);

  const stdout = () => Buffer.concat(chunks.stdout).toString();
  const stderr = () => Buffer.concat(chunks.stderr).toString();
  const done = new Promise<number | null>((resolve) => child.on('close', resolve)).then((code) => ({
    code,
    stdout: stdout(),
    stderr: withoutWaitingNotice(stderr()),
    bytes: Buffer.concat(chunks.stdout),
    json: () => JSON.parse(stdout()),
  }));
  onTestFinished(async () => {
    child.kill();
    await done;
  });
  return { child, stdout, stderr, done };
}

/** Runs the built command to its end. */
export function run(args: string[], options: RunOptions = {}) {
  return start(args, { input: '', ...options }).done;
}

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { onTestFinished } from 'vitest';

const PROGRAM = createRequire(import.meta.url).resolve(
  '@modelcontextprotocol/server-everything/dist/index.js',
);
const LOOPBACK = new URL('../../scripts/conformance/loopback.mjs', import.meta.url).href;

/** The reference server, on 127.0.0.1 until the test ends. Give a port to bring it back after `stop`. */
export async function startEverything(mode: 'streamableHttp' | 'sse', port = 0) {
  const child = fork(PROGRAM, [mode], {
    execArgv: ['--import', LOOPBACK],
    env: { PORT: String(port) },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(stop);
  const [chosen] = await Promise.race([once(child, 'message'), exited.then(() => [])]);
  if (!chosen) throw new Error('server-everything exited before it listened.');
  return { url: `http://127.0.0.1:${chosen}/${mode === 'sse' ? 'sse' : 'mcp'}`, port: Number(chosen), stop };
}

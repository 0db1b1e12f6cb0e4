import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, run, scratchFolder, standIn } from '../support/cli.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { say } from '../support/stand-in-api.ts';

/** Makes printing a certain word throw, as a bug in the code that shows it would. */
function withBug() {
  const preload = join(scratchFolder(), 'bug.cjs');
  const source = `
    delete process.env.NODE_OPTIONS;
    const write = process.stdout.write.bind(process.stdout);
    process.stdout.write = (text, ...rest) => {
      if (String(text).includes('"tripwire')) throw new TypeError('x is not a function');
      return write(text, ...rest);
    };`;
  writeFileSync(preload, source);
  return { NODE_OPTIONS: `--require ${JSON.stringify(preload)}` };
}

test('a bug of ours has the code internal, and no stack', async () => {
  const { argv } = scriptedServer(`{ tools: { tripwire: {} } }`);
  const { code, stderr, json } = await run(['tools', '--json', ...argv], { env: withBug() });

  expect(code).toBe(1);
  expect(json().error).toEqual({
    code: 'internal',
    message: 'This is a bug in mcp-chat: x is not a function',
  });
  expect(stderr).toContain('Run it again with -v');
  expect(stderr).not.toMatch(/^ +at /m);
});

test('with -v, its stack names the line of the source', async () => {
  const { argv } = scriptedServer(`{ tools: { tripwire: {} } }`);
  const { stderr } = await run(['tools', '--json', '-v', ...argv], { env: withBug() });

  const [, file, line] = /\b(src\/[\w/-]+\.ts):(\d+)/.exec(stderr);
  expect(readFileSync(join(ROOT, file), 'utf8').split('\n')[line - 1]).toContain('.write(');
});

test('a bug in showing a reply is not retried, or blamed on the API', async () => {
  const api = await standIn(() => say('tripwire'));
  const args = ['-p', 'Hello', '--jsonl', ...scriptedServer().argv];
  const { code, stderr } = await run(args, { env: { ...api.env, ...withBug() } });

  expect(code).toBe(1);
  expect(api.requests).toHaveLength(1);
  expect(stderr).toContain('This is a bug in mcp-chat: x is not a function');
  expect(stderr).not.toMatch(/retrying|API/);
});

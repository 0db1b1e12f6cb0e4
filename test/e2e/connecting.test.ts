import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, run, standIn, start } from '../support/cli.ts';
import { timesIn } from '../support/converse.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { say } from '../support/stand-in-api.ts';

const withPing = (on = '') => `{ tools: { ping: {} }, on: { ${on} } }`;
const NO_ID = `send({ id: null, error: { code: -32600, message: 'Invalid request' } }), SILENT`;

test.each([
  ['exits on', 'process.exit(1)', 'launched again with initialize', 2],
  ['ignores', 'SILENT', 'ignores server/discover', 1],
  ['gives no id to', NO_ID, 'leaves the id out', 1],
])('connects to a server that %s the probe', async (_, reaction, warning, launches) => {
  const server = scriptedServer(withPing(`'server/discover': () => (${reaction})`));
  const { code, stdout, stderr } = await run(server.argv);

  expect(stdout).toMatch(/2025-11-25.*ping/s);
  expect(timesIn(stderr, 'Warning')).toBe(1);
  expect(stderr).toContain(warning);
  expect(server.pids()).toHaveLength(launches);
  expect(code).toBe(0);
});

test("does not take a server's answer to a notification for the answer to a request", async () => {
  // It is sent once the request is in, as it is by a server that is slow to read.
  const server = scriptedServer(`{ on: {
    'tools/list': () => (${NO_ID}, { tools: [{ name: 'ping', inputSchema: { type: 'object' } }] }),
  } }`);
  const { code, stdout, stderr } = await run(['tools', ...server.argv]);

  expect(stdout).toContain('ping');
  expect(stderr).toContain('an error with no id');
  expect(code).toBe(0);
});

test('gives up on a program that only floods stdout', async () => {
  const { code, stderr } = await run(['--connect-timeout', '0.5', '--', 'yes', 'Not a server']);

  expect(stderr).toMatch(/"Not a server".*did not answer within 0.5 s/s);
  expect(code).toBe(3);
});

test('says that it is waiting, and names the option that helps', async () => {
  const server = scriptedServer(
    `{ on: {
    'server/discover': () => SILENT,
    'notifications/initialized': () => { ready = true; },
    'tools/list': () => (ready ? { tools: [] } : SILENT),
  } }`,
    'let ready = false',
  );

  const waiting = start(server.argv);
  await expect.poll(waiting.stderr).toMatch(/Still waiting.*--protocol legacy/);
  expect(await run(['--protocol', 'legacy', ...server.argv])).toMatchObject({ code: 0, stderr: '' });
  expect(await run(['--connect-timeout', '0.5', ...server.argv])).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/did not answer within 0.5 s.*--protocol legacy/),
  });
});

test('waits for a modern SDK server that takes 9 s to start', async () => {
  const program = join(ROOT, 'test/support/servers/sdk-modern.mjs');
  const { code, stdout, stderr } = await run(['-v', '--', process.execPath, program, '9000']);

  expect(stdout).toMatch(/2026-07-28.*unlock/s);
  expect(timesIn(stderr, 'Launched')).toBe(1);
  expect(stderr).not.toContain('Warning');
  expect(code).toBe(0);
});

test('does not fall back when the revision is pinned', async () => {
  const server = scriptedServer();
  const { code, stderr } = await run(['--protocol', '2026-07-28', ...server.argv]);

  expect(stderr).toContain('2026-07-28');
  expect(server.received('initialize')).toEqual([]);
  expect(code).toBe(3);
});

test.each(['Listening now\n', 'Listening now'])('warns of %j on stdout, and connects', async (noise) => {
  const server = scriptedServer(withPing(), `process.stdout.write(${JSON.stringify(noise)})`);
  const { stdout, stderr } = await run(server.argv);

  expect(stdout).toContain('ping');
  expect(stdout).not.toContain('Listening');
  expect(stderr).toMatch(/^Warning: .*"Listening now".*console\.log, print, .*npm start.*\n$/);
});

test('gives the exit code of a server that dies at start, and the reason above its stack trace', async () => {
  const server = scriptedServer(
    '{}',
    `console.error('No DATABASE_URL' + '\\n  at its (code.js)'.repeat(39)); process.exit(9)`,
  );
  const { code, stderr } = await run(server.argv);

  expect(stderr).toMatch(
    /^Error: The server exited with code 9 .*\n {2}No DATABASE_URL\n( +at its .*\n){39}$/,
  );
  expect(code).toBe(3);
});

test('says what to do about a command that does not exist', async () => {
  const { code, stderr } = await run(['--', './no-such-server']);

  expect(stderr).toMatch(/^Error: .*no-such-server.*\n$/);
  expect(code).toBe(3);
});

test('reads 200 MB of stderr within a 64 MB heap', async () => {
  const flood = `
    const [lines, noBreak] = [('x'.repeat(999) + '\\n').repeat(1000), 'y'.repeat(1e6)];
    for (let i = 0; i < 200; i++) await new Promise((done) => process.stderr.write(i < 100 ? lines : noBreak, done))`;
  const env = { NODE_OPTIONS: '--max-old-space-size=64' };
  const { code, stdout } = await run(scriptedServer(withPing(), flood).argv, { env });

  expect(stdout).toContain('ping');
  expect(code).toBe(0);
});

test.each([
  ['has 100 pages', `({ tools: [tool(n)], nextCursor: n < 99 ? String(n + 1) : undefined })`, 100, /^$/],
  ['repeats a cursor', `({ tools: [tool(n)], nextCursor: '1' })`, 2, /never ends/],
  ['ignores its cursor', `({ tools: [tool(0)], nextCursor: '' })`, 1, /never ends/],
  ['has no last page', `({ tools: [tool(0)], nextCursor: String(n + 1) })`, 1, /after 2,000 pages/],
  ['ends in null', `({ tools: [tool(0)], nextCursor: null })`, 1, /nextCursor is not a string/],
])('lists each tool once when the list %s', async (_, page, total, warning) => {
  const server = scriptedServer(
    `{ on: { 'tools/list': (params, request, n = Number(params?.cursor ?? 0)) => ${page} } }`,
    `const tool = (n) => ({ name: 't' + n, inputSchema: { type: 'object' } })`,
  );
  const { json, stderr } = await run(['tools', '--json', ...server.argv]);

  expect(json().tools.map(({ name }) => name)).toEqual(Array.from({ length: total }, (_, n) => `t${n}`));
  expect(stderr).toMatch(warning);
});

test('a list that is never answered costs one timeout, not one for each request', async () => {
  const server = scriptedServer(`{ on: { 'tools/list': () => SILENT } }`);
  const api = await standIn([say('One.'), say('Two.')]);

  const { stdout, stderr } = await run(['--timeout', '0.5', ...server.argv], {
    env: api.env,
    input: 'a\nb\n',
  });

  expect(stderr).toContain('Its tools could not be listed: The request timed out');
  expect(stdout).toContain('Two.');
  expect(server.received('tools/list').filter(({ id }) => typeof id === 'number')).toHaveLength(1);
});

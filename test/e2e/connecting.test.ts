import { join } from 'node:path';
import { expect, test } from 'vitest';
import { create, errorOf, open } from '../mcp/open.ts';
import { ROOT, run, standIn, start } from '../support/cli.ts';
import { configOf } from '../support/commands.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { say } from '../support/stand-in-api.ts';

const withPing = (on = '') => `{ tools: { ping: {} }, on: { ${on} } }`;
const NO_ID = `send({ id: null, error: { code: -32600, message: 'Invalid request' } }), SILENT`;

test('connects to servers that exit on the probe, ignore it, or give no id to it', async () => {
  const reactions = { exits: 'process.exit(1)', ignores: 'SILENT', noId: NO_ID };
  const scripts = Object.entries(reactions).map(([name, reaction]) => ({
    name,
    ...scriptedServer(withPing(`'server/discover': () => (${reaction})`)),
  }));
  const config = configOf(Object.fromEntries(scripts.map(({ name, spec }) => [name, spec])));

  const { code, stdout, stderr } = await run(['shell', ...config], { input: 'servers\ntools\n' });

  for (const { name } of scripts) expect(stdout).toMatch(new RegExp(`${name}.*2025-11-25[^]*${name}:ping`));
  expect(stderr.match(/^Warning.*/gm).sort()).toEqual([
    expect.stringMatching(/exits.*launched again with initialize/),
    expect.stringMatching(/ignores.*ignores server\/discover/),
    expect.stringMatching(/noId.*leaves the id out/),
  ]);
  expect(scripts.map(({ pids }) => pids().length)).toEqual([2, 1, 1]);
  expect(code).toBe(0);
});

test("does not take a server's answer to a notification for the answer to a request", async () => {
  // It is sent once the request is in, as it is by a server that is slow to read.
  const { spec } = scriptedServer(`{ on: {
    'tools/list': () => (${NO_ID}, { tools: [{ name: 'ping', inputSchema: { type: 'object' } }] }),
  } }`);
  const { server, findings } = await open(spec);

  expect((await server.tools()).entries).toMatchObject([{ name: 'ping' }]);
  expect(findings()).toMatchObject([{ message: expect.stringContaining('an error with no id') }]);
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
  const args = [join(ROOT, 'test/support/servers/sdk-modern.mjs'), '9000'];
  const { server, events, findings } = await open({ command: process.execPath, args });

  expect(server.handshake.protocolVersion).toBe('2026-07-28');
  expect((await server.tools()).entries.map(({ name }) => name)).toContain('unlock');
  expect(events.filter(({ line }) => line === 'Launched')).toHaveLength(1);
  expect(findings()).toEqual([]);
});

test('does not fall back when the revision is pinned', async () => {
  const { spec, received } = scriptedServer();
  const error = await errorOf(create(spec, { protocol: '2026-07-28' }).server.connect());

  expect(error).toMatchObject({ code: 'connect', message: expect.stringContaining('2026-07-28') });
  expect(received('initialize')).toEqual([]);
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
  const { spec } = scriptedServer(
    `{ on: { 'tools/list': (params, request, n = Number(params?.cursor ?? 0)) => ${page} } }`,
    `const tool = (n) => ({ name: 't' + n, inputSchema: { type: 'object' } })`,
  );
  const { server, findings } = await open(spec);
  const { raw } = await server.tools();

  expect(raw.map(({ name }) => name)).toEqual(Array.from({ length: total }, (_, n) => `t${n}`));
  expect(
    findings()
      .map(({ message }) => message)
      .join(),
  ).toMatch(warning);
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

import { copyFileSync, existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, run, scratchFolder } from '../support/cli.ts';
import { savingChats } from '../support/saved.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, say, text, thinking, toolUse } from '../support/stand-in-api.ts';

test('--continue takes the latest one held in this folder, and shows its last exchange', async () => {
  const { api, cwd, server, chat, queries } = await savingChats();
  await chat('old\n', ['--continue']);
  await chat('one\ntwo\n');
  const elsewhere = { cwd: scratchFolder(), env: { ...api.env, MCP_CHAT_HOME: join(cwd, 'state') } };
  await run(['--continue', ...server.argv], { ...elsewhere, input: 'elsewhere\n' });
  expect(queries()).toEqual(['elsewhere']);

  const { stdout } = await chat('three\n', ['--continue']);

  expect(stdout).toContain('after 2 exchanges. The last one:\n> two\nRe: two\n');
  expect(queries()).toEqual(['one', 'two', 'three']);
});

test('/undo, /retry and clear are honoured on resume', async () => {
  const { chat, queries } = await savingChats();
  await chat('one\ntwo\n/undo\nthree\n');
  await chat('/retry\nfour\n/undo\n', ['--continue']);
  await chat('five\nclear\n', ['--continue']);
  expect(queries()).toEqual(['one', 'three', 'five']);

  await chat('six\n', ['--continue']);

  expect(queries()).toEqual(['six']);
});

test('resumes with other tools and another model, launching only what is named now', async () => {
  const { api, cwd, server, chat, ids } = await savingChats(
    { content: [thinking('Ping.'), toolUse('ping')] },
    { content: [thinking('So.'), text('Pong.')] },
  );
  await chat('one\n');

  for (const other of [scriptedServer(`{ tools: { other: {} } }`), scriptedServer()]) {
    const args = ['--resume', ids()[0].slice(0, 3), '-m', 'claude-opus-5-6', ...other.argv];
    expect((await run(args, { cwd, env: api.env, input: 'two\n' })).stderr).toBe('');
    expect(JSON.stringify(api.requests.at(-1).messages)).toMatch(/pong.*Pong\..*two/);
  }
  expect(server.pids()).toHaveLength(1);
});

test('--no-save and a plain -p write nothing; -p --continue does', async () => {
  const { cwd, chat, queries } = await savingChats();
  await chat('one\nclear\n', ['--no-save']);
  await chat('', ['-p', 'two']);
  await chat('/help\n');
  expect(existsSync(join(cwd, 'state'))).toBe(false);

  await chat('', ['-p', 'three', '--continue']);
  await chat('four\n', ['--continue', '--no-save']);
  expect(queries()).toEqual(['three', 'four']);
  await chat('', ['-p', 'five', '--continue']);
  expect(queries()).toEqual(['three', 'five']);
});

test('a file is for its owner alone, and holds results but no key, command line or environment', async () => {
  const { api, cwd, folder, server, chat, pathOf } = await savingChats(call('ping'), say('Done.'));

  await chat('one\n', ['-e', 'TOKEN=made-up-token']);

  const saved = readFileSync(pathOf(), 'utf8');
  expect(saved).toContain('pong');
  for (const secret of [api.key, api.url, 'made-up-token', server.file, process.execPath])
    expect(saved).not.toContain(secret);
  expect([join(cwd, 'state'), folder, pathOf()].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o700, 0o600,
  ]);
});

test('`conversations` lists the latest first, and deletes by a prefix', async () => {
  const { cwd, folder, chat, ids, pathOf } = await savingChats();
  const conversations = (...args) => run(['conversations', ...args], { cwd });
  expect((await conversations()).stdout).toBe('No saved conversations.\n');
  await chat('older\nmore\n');
  await chat('newer \x1b[31mred\nclear\n');

  const { conversations: listed } = (await conversations('--json')).json();
  expect(listed).toEqual(
    ['newer \x1b[31mred', 'older'].map((firstQuery) => ({
      id: expect.any(String),
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      server: 'scripted',
      firstQuery,
    })),
  );
  expect((await conversations()).stdout).toMatch(
    /^\w{10} {2}\d{4}-\d\d-\d\d \d\d:\d\d {2}scripted +newer red\n.* older\n$/,
  );

  expect((await conversations('--delete', listed[0].id.slice(0, 6))).code).toBe(0);
  expect(ids()).not.toContain(listed[0].id);
  for (const twin of ['twin1', 'twin2']) copyFileSync(pathOf(listed[1].id), join(folder, `${twin}.jsonl`));
  for (const [prefix, message] of [
    ['twin', 'twin1, twin2'],
    ['', 'No conversation'],
    ['../conversations/twin1', 'No conversation'],
  ]) {
    expect(await conversations('--delete', prefix)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  }
  expect((await chat('', ['--resume', 'nope'])).code).toBe(2);
  expect(ids()).toHaveLength(4);
});

test('a version 1 file resumes', async () => {
  const { api, folder, chat, queries, pathOf } = await savingChats();
  mkdirSync(folder, { recursive: true });
  copyFileSync(join(ROOT, 'test/samples/conversation-v1.jsonl'), pathOf('sample'));

  const { stderr } = await chat('Thanks\n', ['--resume', 'sample']);

  expect(stderr).toBe('');
  expect(queries()).toEqual(['What is 20 C in Fahrenheit?', 'Is that warm?', 'Thanks']);
  expect(JSON.stringify(api.requests[0].messages)).toContain('20 celsius is 68 fahrenheit');
});

import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, run, start } from '../support/cli.ts';
import { savingChats } from '../support/saved.ts';
import { call, say, text, thinking } from '../support/stand-in-api.ts';

test('kill -9 and a torn last line lose only the query in flight', async () => {
  const { api, cwd, server, chat, queries, pathOf } = await savingChats(say('One.'), call('ping'), {
    ...say('Never ends'),
    fault: 'hang',
  });
  const doomed = start(server.argv, { cwd, env: api.env, input: 'one\ntwo\n' });
  await expect.poll(() => api.requests).toHaveLength(3);
  doomed.child.kill('SIGKILL');
  await doomed.done;
  appendFileSync(pathOf(), Buffer.from('{"type":"exchange","query":"é').subarray(0, -1));

  expect((await chat('three\n', ['--continue'])).stderr).toContain('Skipped 1 incomplete line');
  await chat('four\n', ['--continue']);

  expect(queries()).toEqual(['one', 'three', 'four']);
});

test('two chats on one id both keep all that they said, in a file that resumes', async () => {
  const reply = () => ({ content: [thinking('Hmm.'), text('x'.repeat(20_000))], chunkSize: 20_000 });
  const { api, cwd, server, chat, queries, ids, pathOf } = await savingChats(...Array(21).fill(reply));
  await chat('start\n');
  const said = ['a', 'b'].map((name) => Array.from({ length: 10 }, (_, index) => name + index));
  const writers = said.map(() => start(['--resume', ids()[0], ...server.argv], { cwd, env: api.env }));
  for (const writer of writers) await expect.poll(writer.stdout).toContain('Query: ');

  for (const [index, { child }] of writers.entries())
    child.stdin.end([...said[index], 'oops', '/undo', ''].join('\n'));
  await Promise.all(writers.map(({ done }) => done));

  expect((await chat('end\n', ['--continue'])).stderr).toBe('');
  expect(queries().toSorted()).toEqual([...said.flat(), 'end', 'start']);
  expect(readFileSync(pathOf(), 'utf8').match(/mcp-chat-conversation/g)).toHaveLength(1);
});

test('a home that cannot be written gives one warning, and the chat goes on', async () => {
  const { cwd, chat, queries } = await savingChats();
  writeFileSync(join(cwd, 'state'), 'a file, where the folder should be');

  const { code, stderr } = await chat('one\ntwo\n', ['--continue']);

  expect(code).toBe(0);
  expect(stderr).toMatch(/^Warning: Could not save.*\n$/);
  expect(queries()).toEqual(['one', 'two']);
});

test.runIf(process.platform === 'linux').each([
  ['header', 20],
  ['first exchange', 250],
])('a disk that fills up in the %s loses nothing once it has room again', async (_, bytes) => {
  const { api, cwd, server, chat, queries } = await savingChats();
  const { child, stdout, done } = start(server.argv, { cwd, env: api.env });
  const limitFiles = (size) => execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${size}:`]);
  await expect.poll(stdout).toContain('Query: ');
  limitFiles(bytes);
  child.stdin.write('one\ntwo\n');
  await expect.poll(stdout).toMatch(/Re: two.*Query: /s);
  limitFiles('unlimited');
  child.stdin.end('three\n');
  expect((await done).stderr).toMatch(/^Warning: Could not save.*\n$/);

  await chat('four\n', ['--continue']);

  expect(queries()).toEqual(['one', 'two', 'three', 'four']);
});

test('a file from a newer version is refused, and left alone', async () => {
  const { api, chat, ids, pathOf } = await savingChats();
  await chat('one\n');
  const newer = readFileSync(pathOf(), 'utf8').replace('"version":1', '"version":2');
  writeFileSync(pathOf(), newer);

  for (const args of [['--continue'], ['--resume', ids()[0]]]) {
    expect(await chat('two\n', args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('newer mcp-chat'),
    });
  }
  expect(readFileSync(pathOf(), 'utf8')).toBe(newer);
  expect(api.requests).toHaveLength(1);
});

test('a file that is no conversation is named, and hides no other', async () => {
  const { cwd, folder, chat, pathOf } = await savingChats();
  const sample = readFileSync(join(ROOT, 'test/samples/conversation-v1.jsonl'), 'utf8');
  mkdirSync(join(folder, 'folder.jsonl'), { recursive: true });
  writeFileSync(pathOf('junk'), 'Dear diary\n');
  writeFileSync(pathOf('edited'), `\ufeff${sample.replaceAll('\n', '\r\n')}`);

  const listing = await run(['conversations'], { cwd });

  expect(listing.stdout).toMatch(/^edited .*\n$/);
  for (const id of ['junk', 'folder']) {
    expect(listing.stderr).toContain(pathOf(id));
    expect(await chat('', ['--resume', id])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(pathOf(id)),
    });
  }
});

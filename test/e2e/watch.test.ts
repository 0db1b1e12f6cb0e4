import { mkdirSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { expect, test } from 'vitest';
import { run, standIn } from '../support/cli.ts';
import { configOf, folderWith } from '../support/commands.ts';
import { serve } from '../support/http-servers.ts';
import { atTerminal, KEY, WIDTHS } from '../support/pty.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, say } from '../support/stand-in-api.ts';

/** Tools by name, each with its description, which is also its result. */
const withTools = (tools) =>
  `{ tools: { ${Object.entries(tools).map(([name, words]) => `${name}: { description: '${words}', run: () => text('${words}') }`)} } }`;
/** Source that holds a server up until the file `go` is there. */
const WAIT_FOR_GO = `{ const { existsSync } = await import('node:fs'); while (!existsSync('go')) await sleep(10); }`;

function watching(server, { args = ['shell'], path = 'server.mjs', ...options } = {}) {
  const write = (name, content = '') => {
    mkdirSync(dirname(join(server.folder, name)), { recursive: true });
    writeFileSync(join(server.folder, name), content);
  };
  return {
    ...atTerminal([...args, '--watch', path, ...server.argv], { ...options, cwd: server.folder }),
    write,
    /** As an editor does it, by putting a new file in its place. */
    save(options, prelude) {
      write('server.tmp', server.sourceFor(options, prelude));
      renameSync(join(server.folder, 'server.tmp'), server.file);
    },
  };
}

test.each(WIDTHS)('edit, save, /retry, at %i columns', async (columns) => {
  const server = scriptedServer(withTools({ find: 'vague', old: 'old' }));
  const api = await standIn([say('Hello.'), say('No idea.'), call('find'), say('Found.')]);
  const terminal = watching(server, { args: [], columns, env: api.env });
  await terminal.enter('Hi');
  await terminal.enter('Find it');
  terminal.type('/ret');
  await terminal.endsWith('Query: /ret');

  terminal.save(withTools({ find: 'precise', fresh: 'new' }));

  await terminal.shows(
    /\n\nChanged: server\.mjs\nRestarted scripted\. Tools added: fresh\. Tools removed: old\. Tools changed: find\.\n {2}find: .*\[-vague-\]\s+\{\+precise\+\}\nQuery: \/ret$/s,
  );
  terminal.type('ry\r');
  await terminal.shows(/precise\n+Found\./);
  expect(api.requests[2].messages.map(({ content }) => content[0].text)).toEqual(['Hi', 'Hello.', 'Find it']);
  expect(api.requests[2].tools[0].description).toBe('precise');
  expect(server.pids()).toHaveLength(2);
});

test('a save during a call restarts only after it', async () => {
  const server = scriptedServer(
    `{ tools: { slow: { run: async () => { ${WAIT_FOR_GO} return text('old code'); } } } }`,
  );
  const terminal = watching(server);
  await terminal.answer('mcp>', 'call slow');
  await terminal.endsWith(/slow \d/);

  terminal.save(withTools({ slow: 'new code' }));
  await terminal.endsWith(/slow [1-9]/);
  terminal.write('go');

  await terminal.shows(/old code\nChanged: server\.mjs\nRestarted/);
  expect(await terminal.enter('call slow')).toBe('new code');
});

test('code that will not start shows its error, and the next save is taken up', async () => {
  const server = scriptedServer(withTools({ ping: 'one' }));
  const terminal = watching(server);
  await terminal.ready();

  terminal.save('{}', `throw new Error('a ' + 'typo')`);
  await terminal.shows(/Error: a typo.*did not restart.*Waiting for the next save\.\nmcp>$/s);
  terminal.save(withTools({ ping: 'two' }));

  await terminal.shows('Tools changed: ping.');
  expect(await terminal.enter('call ping')).toBe('two');
});

test('a save while the server starts, or restarts, is not missed', async () => {
  const server = scriptedServer(withTools({ ping: 'one' }), WAIT_FOR_GO);
  const terminal = watching(server);
  await expect.poll(server.pids).toHaveLength(1);
  terminal.save(withTools({ ping: 'two' }), WAIT_FOR_GO.replace(`'go'`, `'go-on'`));
  terminal.write('go');
  await expect.poll(server.pids).toHaveLength(2);
  terminal.save(withTools({ ping: 'three' }));
  terminal.write('go-on');

  await terminal.shows(/Restarted.*Restarted/s);
  expect(await terminal.enter('call ping')).toBe('three');
});

test('a restart that hangs does not hold up Ctrl-C or quit', async () => {
  const server = scriptedServer(withTools({ ping: 'one' }));
  const terminal = watching(server);
  await terminal.ready();
  terminal.save('{}', WAIT_FOR_GO);
  await expect.poll(server.pids).toHaveLength(2);

  await terminal.answer('mcp>', 'call ping');
  await terminal.endsWith(/Restarting \d/);
  terminal.type(KEY.ctrlC);
  await terminal.answer('mcp>', 'quit');

  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toMatch(/\[Cancelled\]\n(.*\n)*mcp> quit$/);
});

test('in a folder only source files count, and a file that is named always does', async () => {
  const server = scriptedServer();
  writeFileSync(join(server.folder, 'settings.json'), '{}');
  mkdirSync(join(server.folder, 'myenv'));
  writeFileSync(join(server.folder, 'myenv/pyvenv.cfg'), '');
  const terminal = watching(server, { args: ['shell', '--watch', 'settings.json'], path: '.' });
  await terminal.ready();

  for (const name of [
    'notes.json',
    'node_modules/a/a.js',
    '.git/a.sh',
    '.venv/a.py',
    'myenv/a.py',
    'new/deep/util.py',
  ]) {
    terminal.write(name, 'x');
  }
  await terminal.shows('Restarted');
  terminal.write('settings.json', '[]');
  await terminal.shows(/Restarted.*Restarted/s);

  expect(terminal.text().match(/^Changed: .*/gm)).toEqual([
    'Changed: new/deep/util.py',
    'Changed: settings.json',
  ]);
});

test('warns of a build that is older than its source', async () => {
  const server = scriptedServer();
  utimesSync(server.file, 1, 1);
  const terminal = watching(server, { path: '.' });
  await terminal.ready();

  terminal.write('server.ts', 'export {}');

  await terminal.shows(/server\.mjs looks like a build,\sand\sis\solder\sthan\sthis\schange/);
});

test('a path that is not there is wrong usage', async () => {
  const { code, stderr } = await run(['shell', '--watch', 'srcc', '--demo']);

  expect(code).toBe(2);
  expect(stderr).toContain('no file or folder srcc');
});

test('code that hangs at start does not hold up the save that fixes it', async () => {
  const server = scriptedServer(withTools({ find: 'old' }));
  const terminal = watching(server);
  await terminal.endsWith('mcp>');
  terminal.save('{}', 'await sleep(1e6)');
  await expect.poll(server.pids).toHaveLength(2);

  terminal.save(withTools({ find: 'fixed' }));

  await terminal.shows('Restarted scripted. Tools changed: find.');
  expect(() => process.kill(server.pids()[1], 0)).toThrow('ESRCH');
});

test('a restart says what changed in parameters, prompts and instructions', async () => {
  const version = (instructions, required, prompts) =>
    `{ instructions: '${instructions}', capabilities: { tools: {}, prompts: {} },
      tools: { add: { inputSchema: { type: 'object', properties: { title: { type: 'string' } }, required: ${JSON.stringify(required)} } } },
      on: { 'prompts/list': () => ({ prompts: ${JSON.stringify(prompts.map((name) => ({ name })))} }) } }`;
  const server = scriptedServer(version('Be brief', [], ['triage']));
  const terminal = watching(server, { columns: 120 });
  await terminal.ready();
  await expect.poll(() => server.received('prompts/list')).toHaveLength(1);

  terminal.save(version('Be thorough', ['title'], ['plan']));

  await terminal.shows(
    /Tools changed: add\. Prompts added: plan\. Prompts removed: triage\. Instructions changed\./,
  );
  expect(terminal.text()).toMatch(/ {2}add: .*title.*required.*\(breaking\).*\[-brief-\] \{\+thorough\+\}/s);
  expect(await terminal.enter('reload')).toBe(
    'Restarted scripted. Its tools, prompts and instructions are the same.',
  );
});

test('over HTTP, a save waits for the server to come back, even if it stops late', async () => {
  let version = '1.0.0';
  let isDown = false;
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: 'remote', version });
    server.registerTool('find', { description: `As of ${version}` }, () => ({ content: [] }));
    return server;
  });
  const listener = getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false });
  const http = await serve(({ request, response }) =>
    isDown ? request.socket.destroy() : listener(request, response),
  );
  const cwd = folderWith({ 'src/server.ts': '' });
  const terminal = atTerminal(['shell', '--watch', 'src', '--url', `${http.origin}/mcp`], { cwd });
  const lists = () => http.seen.filter(({ message }) => message?.method === 'tools/list').length;
  await terminal.ready();

  isDown = true;
  writeFileSync(join(cwd, 'src/server.ts'), '2');
  await terminal.shows('Waiting for remote to come back.');
  const attempts = http.seen.length;
  await expect.poll(() => http.seen.length).toBeGreaterThan(attempts + 2);
  version = '2.0.0';
  isDown = false;
  await terminal.shows('Reconnected to remote, now version 2.0.0. Tools changed: find.');

  const before = lists();
  writeFileSync(join(cwd, 'src/server.ts'), '3');
  await expect.poll(lists).toBeGreaterThan(before);
  version = '3.0.0';
  await terminal.shows('Reconnected to remote, now version 3.0.0. Tools changed: find.');

  expect(terminal.text()).not.toContain('Error');

  version = '4.0.0';
  http.server.closeAllConnections();
  await expect.poll(() => terminal.enter('servers')).toMatch(/^remote 4\.0\.0 /m);
  expect(await terminal.enter('reload')).toMatch(/^Reconnected to remote\. Its tools/);
});

test('a save does not wait for a remote server that never connected', async () => {
  const [server, gone] = [scriptedServer(), await serve(({ request }) => request.socket.destroy())];
  const config = configOf({ mine: server.spec, gone: { url: `${gone.origin}/mcp` } });
  const terminal = atTerminal(['shell', '--watch', server.file, ...config]);
  await terminal.ready();

  writeFileSync(server.file, server.sourceFor(withTools({ ping: 'one' })));

  await terminal.shows(/Could not reconnect to gone.*Restarted mine\. Tools added: ping\./s);
  expect(terminal.text()).not.toMatch(/waiting for/i);
});

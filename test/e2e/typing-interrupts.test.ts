import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { BIN, standIn } from '../support/cli.ts';
import { atTerminal, KEY, openTerminal, WIDTHS } from '../support/pty.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, resultText, say, toolUse } from '../support/stand-in-api.ts';

const TOOLS = `{ tools: { hang: { run: () => SILENT }, ping: { run: () => text('pong') } } }`;
const never = () => new Promise(() => {});
const isRunning = (pid) => {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)]).includes('Z');
  } catch {
    return false;
  }
};

test.each([
  ['Ctrl-C', 40, KEY.ctrlC],
  ['Ctrl-C', 120, KEY.ctrlC],
  ['Esc', 80, KEY.escape],
])('%s cancels a query in each state, at %i columns', async (_, columns, key) => {
  const server = scriptedServer(TOOLS);
  const api = await standIn([
    never,
    { ...say('Half of a long reply comes, and the other half never does.'), fault: 'hang' },
    { content: [toolUse('ping'), toolUse('hang')] },
    say('Still here.'),
  ]);
  const terminal = atTerminal(server.argv, { columns, env: api.env });

  for (const [index, [query, state]] of [
    ['Waiting', /Waiting for the model/],
    ['Streaming', /Half of a/],
    ['Calling', /pong\n. #2 hang/],
  ].entries()) {
    await terminal.answer('Query:', query);
    await terminal.shows(state);
    await expect.poll(() => api.requests).toHaveLength(index + 1);
    terminal.type(`typed ahead${key}`);
    await terminal.shows(/\n\[Cancelled\]\n\nQuery:$/);
  }
  await terminal.enter('And now?');

  const [first, , results, ...rest] = api.requests[3].messages;
  expect(first.content[0].text).toBe('Calling');
  expect(results.content.slice(0, 2).map(resultText)).toEqual(['pong', 'The user cancelled this call.']);
  expect(JSON.stringify([results, rest])).toContain('"And now?"');
  expect(server.received('notifications/cancelled')).toMatchObject([
    { params: { requestId: server.received('tools/call')[1].id } },
  ]);
  expect(server.pids()).toHaveLength(1);
});

test('Ctrl-C cancels a call in the explorer, even right behind Enter', async () => {
  const server = scriptedServer(TOOLS);
  const terminal = atTerminal(['shell', ...server.argv]);
  await terminal.ready();

  terminal.type(`call hang\r${KEY.ctrlC}`);

  await terminal.shows(/call hang\n\[Cancelled\]\nmcp>$/);
  expect(await terminal.enter('call ping')).toBe('pong');
});

test.each(WIDTHS)(
  'Ctrl-C clears the line, and twice on an empty one leaves, at %i columns',
  async (columns) => {
    const terminal = atTerminal(['shell', ...scriptedServer().argv], { columns });
    await terminal.ready();
    const before = terminal.text();

    terminal.type('word '.repeat(40));
    await terminal.shows('word '.repeat(39));
    terminal.type(KEY.ctrlC);
    await expect.poll(terminal.text).toBe(before);
    terminal.type(`${KEY.ctrlC}x${KEY.ctrlC}${KEY.ctrlC}ab${KEY.left}${KEY.ctrlD}`);
    await terminal.shows(/(Press Ctrl-C again to leave\.\n){2}mcp> a$/);
    terminal.type(KEY.ctrlC.repeat(3));

    expect(await terminal.exited).toBe(0);
  },
);

test('Ctrl-C while connecting, or during `call`, exits with 130', async () => {
  const [mute, server] = [scriptedServer(`{ on: { initialize: () => SILENT } }`), scriptedServer(TOOLS)];
  const connecting = atTerminal(['shell', ...mute.argv]);
  const calling = atTerminal(['call', 'hang', ...server.argv]);
  await connecting.shows('Connecting');
  await calling.shows(/hang \d/);

  for (const terminal of [connecting, calling]) {
    terminal.type(KEY.ctrlC);
    expect(await terminal.exited).toBe(130);
    expect(terminal.text()).not.toMatch(/Connecting|hang \d/);
  }
});

/** Runs the chat between two looks at the terminal's settings. */
async function betweenLooks(server, api) {
  const script = `stty -g; sh -c 'echo "pid $$"; exec "$@"' sh "$@"; echo "exit $?"; stty -g; read _`;
  const terminal = openTerminal('sh', ['-c', script, 'sh', process.execPath, BIN, ...server.argv], {
    env: api.env,
    columns: 200,
  });
  await terminal.ready();
  return { ...terminal, pid: Number(/pid (\d+)/.exec(terminal.text())[1]) };
}

test.each([
  ['quit', 'prompt', 0, ({ type }) => type('quit\r')],
  ['Ctrl-D', 'prompt', 0, ({ type }) => type(KEY.ctrlD)],
  ['SIGTERM', 'prompt', 143, ({ pid }) => process.kill(pid, 'SIGTERM')],
  ['SIGINT', 'call', 130, ({ pid }) => process.kill(pid, 'SIGINT')],
  ['SIGHUP', 'call', 129, ({ pid }) => process.kill(pid, 'SIGHUP')],
  ['SIGTERM', 'question', 143, ({ pid }) => process.kill(pid, 'SIGTERM')],
])('%s at a %s restores the terminal, and exits with %i', async (_, state, code, leave) => {
  const server = scriptedServer(
    `{ tools: { hang: { annotations: { destructiveHint: ${state === 'question'} }, run: () => SILENT } } }`,
  );
  const terminal = await betweenLooks(server, await standIn([call('hang')]));
  expect(terminal.emulator.modes.bracketedPasteMode).toBe(true);
  if (state !== 'prompt') {
    terminal.type('Go\r');
    await terminal.endsWith(state === 'call' ? /hang \d/ : /^Allow\?/);
  }

  leave(terminal);

  await terminal.shows(/\nexit \d+\n.+/);
  expect(terminal.rows().slice(-2)).toEqual([`exit ${code}`, terminal.rows()[0]]);
  expect(terminal.emulator.modes.bracketedPasteMode).toBe(false);
  expect(terminal.bytes().match(/\[(>4(;1)?m|>5u|<u)/g)).toEqual(['[>4;1m', '[>5u', '[>4m', '[<u']);
  expect(isRunning(server.pids()[0])).toBe(false);
});

test.each(['', 'call hang\r'])('a terminal that hangs up leaves no process: %j', async (keys) => {
  const server = scriptedServer(TOOLS, 'setInterval(() => {}, 1000)');
  const terminal = atTerminal(['shell', ...server.argv]);
  await terminal.ready();
  terminal.type(keys);
  if (keys) await terminal.endsWith(/hang \d/);

  terminal.child.destroy();

  // The signal, the end of input or a failed write may be noticed first. None is a crash.
  expect([129, 0, 1]).toContain(await terminal.exited);
  expect(isRunning(server.pids()[0])).toBe(false);
});

test('Ctrl-Z suspends at the prompt and during a call, and fg carries on', async () => {
  const server = scriptedServer(TOOLS);
  const terminal = openTerminal('bash', ['--norc', '--noediting', '-i'], { env: { PS1: '$ ' } });
  await terminal.answer('$', `'${[process.execPath, BIN, 'shell', ...server.argv].join("' '")}'`);
  await terminal.ready();

  for (const [keys, state] of [
    ['call ha', 'mcp> call ha'],
    ['ng\r', /^. hang \d/],
  ]) {
    terminal.type(keys);
    await terminal.endsWith(state);
    terminal.type(KEY.ctrlZ);
    await terminal.endsWith('$');
    expect(terminal.emulator.modes.bracketedPasteMode).toBe(false);
    terminal.type('fg\r');
    await terminal.endsWith(state);
  }
  terminal.type(KEY.ctrlC);

  expect(await terminal.enter('call ping')).toBe('pong');
});

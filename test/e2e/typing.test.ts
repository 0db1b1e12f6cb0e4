import { copyFileSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT, referenceServer, scratchFolder, standIn } from '../support/cli.ts';
import { folderWith } from '../support/commands.ts';
import { atTerminal, KEY, WIDTHS } from '../support/pty.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { say } from '../support/stand-in-api.ts';

async function chat({ args = [], env = {}, server = scriptedServer().argv, ...options } = {}) {
  const api = await standIn(() => say('Noted.'));
  const terminal = atTerminal([...args, ...server], { ...options, env: { ...api.env, ...env } });
  await terminal.ready();
  const queries = () => api.requests.map(({ messages }) => messages.at(-1).content[0].text);
  return { ...terminal, queries };
}

/** Each step is the keys to type, and the line that they should give at each width. */
async function expectCompletions(terminal, prompt, steps) {
  for (const columns of WIDTHS) {
    await terminal.ready();
    terminal.resize(columns);
    for (const [keys, line] of steps) {
      await terminal.ready();
      terminal.type(keys);
      await terminal.endsWith(`${prompt} ${line}`);
      terminal.type(KEY.ctrlC);
    }
  }
}

describe.each(WIDTHS)('at %i columns', (columns) => {
  test.each([{}, { NO_COLOR: '1' }])(
    'a paste is one query, sent on Enter; a long one shows as a label; a backslash continues a line: %o',
    async (env) => {
      const terminal = await chat({ columns, env });

      terminal.paste('/clear\nquit\n\tlast\n');
      await terminal.shows('/clear␤quit␤');
      terminal.type('typed');
      await terminal.shows('typed');
      expect(terminal.queries()).toEqual([]);
      terminal.type(KEY.enter);

      await terminal.shows(/Query: \/clear\nquit\n +last\ntyped\nNoted\./);
      expect(terminal.queries()).toEqual(['/clear\nquit\n\tlast\ntyped']);

      // Without escapes, a long line scrolls sideways, so its label may not be seen whole.
      if (env.NO_COLOR) return;
      const log = Array.from({ length: 500 }, (_, index) => `line ${index} costs $& more`).join('\n');

      await terminal.ready();
      terminal.type('Explain ');
      terminal.paste(log);
      await terminal.endsWith(/^Query: Explain ‹line 0 costs .* 11,389 characters›$/);
      terminal.type(KEY.enter);
      await terminal.shows(/Noted\..*Noted\./s);
      await terminal.enter(KEY.up);

      expect(terminal.queries().slice(1)).toEqual([`Explain ${log}`, `Explain ${log}`]);

      terminal.type(`dropped\\\rtoo${KEY.ctrlC}one\\\rquit\\\rthree\r`);

      await terminal.shows('Query: one\\\n... quit\\\n... three\nNoted.');
      expect(terminal.queries().slice(3)).toEqual(['one\nquit\nthree']);
    },
  );
});

test('Tab completes in the chat', async () => {
  const terminal = await chat({ server: ['--demo'], cwd: folderWith({ 'my logs/a.txt': 'A' }) });

  await expectCompletions(terminal, 'Query:', [
    ['/und\t', '/undo'],
    ['/eff\tx\t', '/effort xhigh'],
    ['/disable con\t', '/disable convert_temperature'],
    ['/attach my\t\t', '/attach my\\ logs/a.txt'],
    ['/call con\tv\t3 f\tk\tt\tc\t', '/call convert_temperature value=3 from=kelvin to=celsius'],
    ['/prompt w\t\t', '/prompt what_to_wear place='],
    ['Sum up (@wea\t', 'Sum up (@weather://about'],
    ['/etc/hosts and @w\t', '/etc/hosts and @weather://about'],
    ['plain\t words', 'plain words'],
    ['/tools get_\t', '/tools get_'],
  ]);
  expect(terminal.text()).toMatch(/get_forecast +get_alerts\n/);
});

test("Tab in the explorer asks for a server's completions", async () => {
  const terminal = atTerminal(['shell', '-q', '--', ...referenceServer('everything')]);

  await expectCompletions(terminal, 'mcp>', [
    ['prompt compl\td\tEn\tn\tB\t', 'prompt completable-prompt department=Engineering name=Bob'],
    ['read demo://resource/dynamic/t\t', 'read demo://resource/dynamic/text/'],
    ['read demo://resource/static/document/arch\t', 'read demo://resource/static/document/architecture.md'],
    ['call get-annot\tm\te\ti\tt\t', 'call get-annotated-message messageType=error includeImage=true'],
    ['call "unclosed \tx', 'call "unclosed x'],
  ]);
});

test('the keys for a new line give one, no other sequence is typed, and lines typed ahead are each sent', async () => {
  const terminal = await chat();

  terminal.type('one\x1b[13;2utwo\x1b[27;2;13~\x1b\rth\x1b[27;5;9~\x1b[57376u\x1bOPree');
  await terminal.endsWith('... three');
  terminal.type('\n');
  await terminal.endsWith('...');
  terminal.type('ab\x1b[1;129D\x1b\r\r');

  await terminal.shows('Query: one\n... two\n...\n... three\n... a\nb\nNoted.');
  expect(terminal.queries()).toEqual(['one\ntwo\n\nthree\na\nb']);

  terminal.type('one\rtwo\r\rQUIT\rnever\r');

  expect(await terminal.exited).toBe(0);
  expect(terminal.queries().slice(1)).toEqual(['one', 'two']);
});

test('Tab escapes spaces, corrects letter case, and fills in a template', async () => {
  const server = scriptedServer(`{
    capabilities: { tools: {}, resources: {}, completions: {} },
    tools: { 'go to': { run: (args) => text(JSON.stringify(args)), inputSchema: { type: 'object', properties: {
      cities: { type: 'array', items: { enum: ['New York', 'New Haven'] } } } } } },
    on: {
      'resources/list': () => ({ resources: [] }),
      'resources/templates/list': () => ({ resourceTemplates: [{ name: 'file', uriTemplate: 'repo://{owner}/{name}' }] }),
      'completion/complete': ({ context }) => ({ completion: { values: [context.arguments.owner + '-site'] } }),
    },
  }`);
  const terminal = atTerminal(['shell', ...server.argv]);

  await expectCompletions(terminal, 'mcp>', [['read repo://ada/\t', 'read repo://ada/ada-site']]);
  expect(JSON.parse(await terminal.enter('call g\tc\tnew\tY\t'))).toEqual({ cities: ['New York'] });
});

test('Ctrl-C during a slow Tab cancels it, and keys typed behind one are kept', async () => {
  const server = scriptedServer(`{ capabilities: { prompts: {} }, on: { 'prompts/list': () => SILENT } }`);
  const terminal = atTerminal(['shell', ...server.argv]);
  await terminal.ready();

  terminal.type('prompt a\tb');
  await terminal.endsWith('mcp> prompt ab');
  terminal.type('\t');
  // One list was asked for at the start, and one for each Tab.
  await expect.poll(() => server.received('prompts/list')).toHaveLength(3);
  terminal.type(`${KEY.ctrlC}next`);

  await terminal.endsWith('mcp> next');
  const timedOut = () =>
    server.received('notifications/cancelled').map(({ params }) => params.reason === 'Timed out');
  await expect.poll(timedOut).toEqual([true, false]);
});

test('the arguments of /call and /prompt may be pasted on several lines', async () => {
  const terminal = await chat({ server: ['--demo'] });

  terminal.paste('/call convert_temperature {\n "value": 0,\n "from": "celsius", "to": "kelvin"\n}\n');
  terminal.type(KEY.enter);
  await terminal.shows('is 273.15 kelvin');
  terminal.paste('/prompt what_to_wear place="Denver,\nColorado"');
  terminal.type(KEY.enter);
  await terminal.shows('Noted.');
  await terminal.enter('/retry');

  expect(terminal.queries()).toEqual(Array(2).fill(expect.stringContaining('for Denver,\nColorado, then')));
});

describe('input history', () => {
  const historyIn = (cwd) => join(cwd, 'state/chat-history.jsonl');

  test('lasts between runs, for its owner alone, unless --no-save', async () => {
    const cwd = scratchFolder();
    for (const [args, keys] of [
      [['--no-save'], 'private'],
      [[], 'first\\\rsecond'],
    ]) {
      const earlier = await chat({ cwd, args });
      earlier.type(`${keys}\r${KEY.ctrlD}`);
      await earlier.exited;
      expect(existsSync(join(cwd, 'state'))).toBe(args.length === 0);
    }
    const later = await chat({ cwd });
    await later.enter(KEY.up);

    expect(later.queries()).toEqual(['first\nsecond']);
    expect(readFileSync(historyIn(cwd), 'utf8')).not.toContain('private');
    expect(statSync(historyIn(cwd)).mode & 0o777).toBe(0o600);
  });

  test('of version 1 opens', async () => {
    const cwd = scratchFolder();
    mkdirSync(join(cwd, 'state'));
    copyFileSync(join(ROOT, 'test/samples/history-v1.jsonl'), historyIn(cwd));
    const terminal = await chat({ cwd });

    await terminal.enter(KEY.up.repeat(3) + KEY.down);

    expect(terminal.queries()).toEqual(['Compare:\nSacramento\nDenver']);
  });

  test('that cannot be saved shares one warning with the conversation', async () => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'state'), 'a file, where the folder should be');
    const terminal = await chat({ cwd });
    await terminal.enter('Hello');
    await terminal.enter(KEY.up);

    expect(terminal.queries()).toEqual(['Hello', 'Hello']);
    expect(terminal.text().match(/Could not save/g)).toHaveLength(1);
  });
});

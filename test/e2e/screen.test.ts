import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { standIn } from '../support/cli.ts';
import { atTerminal, KEY, WIDTHS } from '../support/pty.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, say, text, thinking, toolUse } from '../support/stand-in-api.ts';

const SPINNER = /[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]/;
const PROSE =
  'The quick brown fox jumps over the lazy dog, and then it runs on through the woods until the night falls over the far hills.';

/** Its calls report progress, and end when told to. It logs whenever told to. */
function remoteControlled() {
  const server = scriptedServer(
    `{ tools: { work: { run: async ({ name }, { params }) => {
      const { progressToken } = params._meta;
      notify('notifications/progress', { progressToken, progress: 1, total: 2, message: name });
      await told(name);
      return name === 'bad' ? { ...text('It broke'), isError: true } : text('Finished ' + name + '\\nsecond line');
    } } } }`,
    `import { existsSync } from 'node:fs';
    const told = async (name) => { while (!existsSync(new URL(name, import.meta.url))) await sleep(10); };
    let logs = 0;
    process.on('SIGUSR2', () => notify('notifications/message', { level: 'info', data: 'log ' + ++logs }))`,
  );
  return {
    ...server,
    finish: (name) => writeFileSync(join(server.folder, name), ''),
    log: () => process.kill(server.pids()[0], 'SIGUSR2'),
  };
}

describe.each(WIDTHS)('at %i columns', (columns) => {
  test('renders Markdown, wrapped at spaces, and then the tokens', async () => {
    const markdown = `# Plan\n\nBe **bold**. ${PROSE}\n\n- 晴れ\n- \`code\`\n\n| Day | High |\n|---|--:|\n| Mon | 75 |\n`;
    const usage = {
      input_tokens: 200,
      cache_read_input_tokens: 1000,
      cache_creation_input_tokens: 34,
      output_tokens: 56,
    };
    const api = await standIn([{ ...say(markdown), chunkSize: 3, usage }]);
    const terminal = atTerminal(scriptedServer().argv, { columns, env: api.env });

    const answer = await terminal.enter('Plan my day');

    expect(answer).toMatch(/^Plan\n\nBe bold\. The quick/);
    expect(answer.replace(/\s+/g, ' ')).toContain(PROSE);
    expect(answer).toContain('• 晴れ\n• code');
    expect(answer).toMatch(/Day.*High.*\n.*─.*\n.*Mon.* 75/);
    expect(answer).toMatch(/\n1,234 tokens in \(1,000 cached\), 56 out\s·\swindow <1% full$/);
    expect(Math.max(...answer.split('\n').map((line) => line.length))).toBeLessThanOrEqual(columns);
    expect(terminal.cellAt('bold').isBold()).toBeTruthy();
    expect(terminal.cellAt('1,234').isDim()).toBeTruthy();
    expect(terminal.text()).not.toMatch(SPINNER);
  });

  test('gives parallel calls a bar each, and keeps logs and results apart', async () => {
    const server = remoteControlled();
    const content = ['good', 'bad'].map((name) => toolUse('work', { name }));
    const api = await standIn([{ content }, say('Over.')]);
    const terminal = atTerminal(server.argv, { columns, env: api.env });
    await terminal.answer('Query:', 'Go');
    await terminal.shows(/\n. #1 work \d+\.\ds █████░░░░░ 50% good\n. #2 work \d+\.\ds █████░░░░░ 50% bad$/);

    server.log();
    await terminal.shows(/log 1\n. #1 work .* good\n. #2 work .* bad$/);
    server.finish('bad');
    await terminal.shows(/It broke\n. #1 work .* good$/);
    server.finish('good');
    await terminal.ready();

    expect(
      terminal
        .text()
        .split('Query: Go\n')[1]
        .replace(/\s·\swindow\s\S+\sfull/, '')
        .split('\n'),
    ).toEqual([
      '#1 [Calling tool work with args {"name":"good"}]',
      '#2 [Calling tool work with args {"name":"bad"}]',
      '[LOG/INFO] log 1',
      expect.stringMatching(/^#2 ✗ work \([\d.]+ m?s, 8 bytes\): It broke$/),
      expect.stringMatching(/^#1 ✓ work \([\d.]+ m?s, 25 bytes\): Finished good s/),
      '',
      'Over.',
      expect.stringMatching(/tokens in/),
      '',
      'Query:',
    ]);
    expect(terminal.cellAt('Finished').isDim()).toBeTruthy();
  });

  test.each([{}, { NO_COLOR: '1' }])('a log leaves a wrapped line being typed whole: %o', async (env) => {
    const server = remoteControlled();
    const api = await standIn([say('Fine.')]);
    const terminal = atTerminal(server.argv, { columns, env: { ...api.env, ...env } });
    await terminal.ready();
    const greeting = terminal.text().replace(/Query:$/, '');

    terminal.type(PROSE);
    await terminal.shows(/far hills\.$/);
    server.log();
    await terminal.shows(/log 1\nQuery: .*far hills\.$/);
    terminal.type(`${KEY.home}Now: `);
    await terminal.shows('Query: Now: The');
    server.log();
    await terminal.shows('log 2');
    terminal.type(`so ${KEY.enter}`);
    await terminal.shows('Fine.');

    expect(terminal.text()).toContain(
      `${greeting}[LOG/INFO] log 1\n[LOG/INFO] log 2\nQuery: Now: so ${PROSE}\nFine.`,
    );
    expect(api.requests[0].messages[0].content[0].text).toBe(`Now: so ${PROSE}`);
  });

  test('streams words, holds a log until a line ends or pauses, and spins while a table is held', async () => {
    const server = remoteControlled();
    const line = 'a b c d e f g h i j k l m n o p q r';
    const api = await standIn([
      { ...say(`${line}\nNext`), chunkSize: 1, chunkDelayMs: 30 },
      { ...say(PROSE), fault: 'hang' },
      { ...say(`Here:\n| a | b |\n|-|-|\n${'| 1 | 2 |\n'.repeat(20)}`), fault: 'hang' },
    ]);
    const terminal = atTerminal(server.argv, { columns, env: api.env });
    await terminal.answer('Query:', 'One');
    await terminal.shows('a b');
    server.log();
    await terminal.shows('log 1');
    await terminal.answer('Query:', 'Two');
    await terminal.shows('The quick brown fox');
    server.log();

    await terminal.shows(/\w\n\[LOG\/INFO\] log 2/);
    expect(terminal.rows()).toContain(line);

    terminal.type(KEY.ctrlC);
    await terminal.answer('Query:', 'Three');
    await terminal.shows(/Here:\n. Waiting for the model \d+\.\ds$/);
  });
});

test.each([{ NO_COLOR: '1' }, { TERM: 'dumb' }])('writes no escape byte with %o', async (env) => {
  const server = scriptedServer(
    `{ tools: { wipe: { annotations: { destructiveHint: true }, run: () => sleep(400).then(() => text('\\x1b[31mgone')) } } }`,
  );
  const api = await standIn([call('wipe'), say('**All** \x1b]0;title\x07gone.')]);
  const terminal = atTerminal(server.argv, { columns: 40, env: { ...api.env, ...env } });
  await terminal.ready();

  terminal.type(`/\t`);
  await terminal.shows('export');
  terminal.type(`${KEY.ctrlC}Wipx${KEY.backspace}e t${KEY.left}i${KEY.enter}`);
  await terminal.answer('>', 'y');
  await terminal.shows('tokens in');
  terminal.type(KEY.up);
  await terminal.endsWith('Query: Wipe it');
  terminal.type(KEY.ctrlC + KEY.ctrlD);

  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toContain('\n**All** gone.\n');
  expect(terminal.bytes()).not.toContain('\x1b');
});

test('`call` shows its progress, and leaves only the result', async () => {
  const server = remoteControlled();
  const terminal = atTerminal(['call', 'work', 'name=good', ...server.argv]);
  await terminal.shows('50% good');
  server.finish('good');

  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toBe('Finished good\nsecond line');
});

test('sets thinking, calls and the answer apart, shortens arguments and wraps warnings', async () => {
  const server = scriptedServer(`{ tools: { post: { run: () => text('x'.repeat(2000)) } } }`);
  const args = { body: PROSE.repeat(20), title: 'Fox' };
  const api = await standIn([
    { content: [thinking(PROSE), text('Posting.'), toolUse('post', args)] },
    say('```js\nlet a;\n```'),
  ]);
  const terminal = atTerminal(['--max-result-chars', '1000', ...server.argv], { env: api.env });

  const shown = await terminal.enter('Post it');

  expect(shown.split('\n').slice(0, -1)).toEqual([
    '┊ The quick brown fox jumps over the lazy dog, and then it runs on through the',
    '┊ woods until the night falls over the far hills.',
    '',
    'Posting.',
    '',
    '#1 [Calling tool post with args',
    `   {"body":"${PROSE.slice(0, 39)}…","title":"Fox"}]`,
    expect.stringMatching(/^#1 ! post \([\d.]+ m?s, 2\.0 kB\) not sent whole: x+…$/),
    "Warning: post: The model's copy was cut to 1,000 characters. --max-result-chars",
    'allows more.',
    '',
    '┌── js',
    'let a;',
    '└──',
  ]);
  expect(server.received('tools/call')[0].params.arguments).toEqual(args);
});

describe('a result that is longer than the screen', () => {
  const long = () =>
    scriptedServer(
      `{ tools: { rows: { run: ({ n }) => text(Array.from({ length: n }, (_, at) => 'row ' + at).join('\\n')) } } }`,
      `process.on('SIGUSR2', () => notify('notifications/message', { level: 'info', data: 'meanwhile' }))`,
    );

  test('goes to $PAGER, which has the keyboard, Ctrl-C and the screen to itself', async () => {
    const server = long();
    const PAGER = `trap '' INT; echo "paging $(wc -l)"; read key < /dev/tty; echo "left with $key"`;
    const terminal = atTerminal(['shell', ...server.argv], { env: { PAGER } });
    expect(await terminal.enter('call rows {"n":2}')).toBe('row 0\nrow 1');
    await terminal.answer('mcp>', 'call rows {"n":99}');
    await terminal.shows(/paging +99/);

    process.kill(server.pids()[0], 'SIGUSR2');
    terminal.type(KEY.ctrlC);
    await terminal.shows('^C');
    terminal.type('q\r');

    await terminal.shows(/left with q\n\[LOG\/INFO\] meanwhile\nmcp>$/);
    expect(await terminal.enter('call rows {"n":1}')).toBe('row 0');
  });

  test('goes to the pager from `call` too, which takes none of its keys', async () => {
    const PAGER = 'echo paging; sleep 0.3; read key < /dev/tty; echo "left with $key"';
    const terminal = atTerminal(['call', 'rows', '{"n":99}', ...long().argv], { env: { PAGER } });
    await terminal.shows('paging');
    terminal.type('q\r');

    await terminal.shows('left with q');
    expect(await terminal.exited).toBe(0);
  });

  test('is printed if the pager is missing', async () => {
    const terminal = atTerminal(['call', 'rows', '{"n":99}', ...long().argv], {
      env: { PAGER: 'no-such-pager' },
    });

    expect(await terminal.exited).toBe(0);
    expect(terminal.text()).toMatch(/row 0\n.*row 98$/s);
  });
});

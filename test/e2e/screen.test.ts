import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { standIn } from '../support/cli.ts';
import { atTerminal, KEY, WIDTHS } from '../support/pty.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, say, toolUse } from '../support/stand-in-api.ts';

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
    const terminal = atTerminal(['--demo'], { columns, env: api.env });

    const answer = await terminal.enter('Plan my day');

    expect(answer).toMatch(/^Plan\n\nBe bold\. The quick/);
    expect(answer.replace(/\s+/g, ' ')).toContain(PROSE);
    expect(answer).toContain('• 晴れ\n• code');
    expect(answer).toMatch(/Day.*High.*\n.*─.*\n.*Mon.* 75/);
    expect(answer).toMatch(/\n1,234 tokens in \(1,000 cached\), 56 out$/);
    expect(Math.max(...answer.split('\n').map((line) => line.length))).toBeLessThanOrEqual(columns);
    expect(terminal.cellAt('bold').isBold()).toBeTruthy();
    expect(terminal.cellAt('1,234').isDim()).toBeTruthy();
    expect(terminal.text()).not.toMatch(SPINNER);
  });

  test('shows words before their line ends, and a spinner while a table is held', async () => {
    const table = `Here:\n| a | b |\n|-|-|\n${'| 1 | 2 |\n'.repeat(20)}`;
    const api = await standIn([
      { ...say(PROSE), fault: 'hang' },
      { ...say(table), fault: 'hang' },
    ]);
    const terminal = atTerminal(['--demo'], { columns, env: api.env });
    await terminal.answer('Query:', 'One');
    await terminal.shows('The quick brown fox');
    terminal.type(KEY.ctrlC);
    await terminal.answer('Query:', 'Two');

    await terminal.shows(/Here:\n. Waiting for the model \d+\.\ds$/);
  });

  test('gives parallel calls a bar each, and keeps logs and results apart', async () => {
    const server = remoteControlled();
    const content = ['good', 'bad'].map((name) => toolUse('work', { name }));
    const api = await standIn([{ content }, say('Over.')]);
    const terminal = atTerminal(server.argv, { columns, env: api.env });
    await terminal.answer('Query:', 'Go');
    await terminal.shows(/\n. work \d+\.\ds █████░░░░░ 50% good\n. work \d+\.\ds █████░░░░░ 50% bad$/);

    server.log();
    await terminal.shows(/log 1\n. work .* good\n. work .* bad$/);
    server.finish('bad');
    await terminal.shows(/It broke\n. work .* good$/);
    server.finish('good');
    await terminal.ready();

    expect(terminal.text().split('Query: Go\n')[1].split('\n')).toEqual([
      '[Calling tool work with args {"name":"good"}]',
      '[Calling tool work with args {"name":"bad"}]',
      '[LOG/INFO] log 1',
      expect.stringMatching(/^ {2}✗ work \([\d.]+ m?s\): It broke$/),
      expect.stringMatching(/^ {2}✓ work \([\d.]+ m?s\): Finished good s/),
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

  test('a log waits for the end of a streamed line, or for a pause', async () => {
    const server = remoteControlled();
    const line = 'a b c d e f g h i j k l m n o p q r';
    const api = await standIn([
      { ...say(`${line}\nNext`), chunkSize: 1, chunkDelayMs: 30 },
      { ...say(PROSE), fault: 'hang' },
    ]);
    const terminal = atTerminal(server.argv, { columns, env: api.env });
    await terminal.answer('Query:', 'One');
    await terminal.shows('a b');
    server.log();
    await terminal.shows('log 1');
    await terminal.answer('Query:', 'Two');
    await terminal.shows('The quick');
    server.log();

    await terminal.shows(/\w\n\[LOG\/INFO\] log 2/);
    expect(terminal.rows()).toContain(line);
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

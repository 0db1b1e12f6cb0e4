import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { standIn } from '../support/cli.ts';
import { atTerminal, KEY, WIDTHS } from '../support/pty.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, say } from '../support/stand-in-api.ts';

const COMMANDS =
  'help clear quit servers tools resources prompts call read prompt model usage undo retry inspect reload export attach compact context effort enable disable save save-test';
const TO_KELVIN = { value: 0, from: 'celsius', to: 'kelvin' };

async function chat(script, { server = ['--demo'], ...options } = {}) {
  const api = await standIn(script);
  /** The texts of the latest request. */
  const sent = () =>
    api.requests.at(-1).messages.flatMap(({ content }) => content.flatMap(({ text }) => text ?? []));
  return { ...atTerminal(server, { ...options, env: api.env }), api, sent };
}

describe.each(WIDTHS)('at %i columns', (columns) => {
  test("the explorer's commands work, and the model sees none of them", async () => {
    const { enter, sent, type, exited } = await chat([say('Hi.')], { columns });

    const help = await enter('/help');
    for (const name of COMMANDS.split(' ')) expect(help).toMatch(new RegExp(`^/${name}\\s`, 'm'));
    for (const [line, wanted] of [
      ['/servers', 'weather 1.0.0 (protocol 2026-07-28)'],
      ['/TOOLS', 'get_alerts(state: string)'],
      ['/tools get_alerts', 'Two-letter'],
      ['/resources', 'weather://about'],
      ['/read weather://about', '# The weather demo'],
      ['/prompts', 'what_to_wear(place: string)'],
      [`/call convert_temperature ${JSON.stringify(TO_KELVIN)}`, '0 celsius is 273.15 kelvin'],
      ['/inspect', 'Call 1 of 1: convert_temperature'],
      ['/reload', 'Restarted weather. Its tools, prompts and instructions are the same.'],
      ['/hlep', 'Did you mean /help?'],
      ['/undo 2', 'Usage: /undo'],
      ['/undo', 'There is nothing to undo.'],
      ['/retry', 'There is no query to retry yet.'],
    ]) {
      expect((await enter(line)).replaceAll('\n', ' ')).toContain(wanted);
    }
    await enter('/etc/hosts is what?');
    type('/quit\r');

    expect(await exited).toBe(0);
    expect(sent()).toEqual(['/etc/hosts is what?']);
  });

  test('the explorer asks for the arguments that were left out', async () => {
    const terminal = atTerminal(['shell', '--demo'], { columns });
    const question = /^(>|\w+ \(.*\):)$/;
    await terminal.answer('mcp>', 'call convert_temperature to=kelvin');
    for (const answer of ['warm', '20', 'cel\t']) await terminal.answer(question, answer);

    await terminal.shows(/must be a number.*\n20 celsius is 293\.15 kelvin\nmcp>$/s);
    for (const key of [KEY.ctrlC, KEY.ctrlD]) {
      await terminal.answer('mcp>', 'prompt what_to_wear');
      await terminal.endsWith(question);
      terminal.type(key);
    }
    expect(await terminal.enter('prompt what_to_wear place=Reno')).toContain('alerts for Reno');
  });
});

test('/undo, /retry, /model, /usage and /clear', async () => {
  const usage = {
    input_tokens: 10,
    cache_read_input_tokens: 90,
    cache_creation_input_tokens: 0,
    output_tokens: 5,
  };
  const { enter, sent, api } = await chat(
    [
      ...['A1', 'A2', 'A3', 'A4'].map((answer) => ({ ...say(answer), usage })),
      { status: 400, message: 'Bad day' },
      say('A5'),
      say('A6'),
    ],
    { server: scriptedServer().argv },
  );
  await enter('Q1');
  await enter('Q2');
  expect(await enter('/undo')).toBe('Removed from history: Q2');
  await enter('/retry');
  expect(await enter('/model claude-opus-5-6')).toBe('Model: claude-opus-5-6');
  await enter('/retry');
  expect(sent()).toEqual(['Q1', 'A1', 'Q2']);
  expect(api.requests.at(-1).model).toBe('claude-opus-5-6');
  expect(await enter('/usage')).toBe('400 tokens in (360 cached), 20 out');

  expect(await enter('Q3')).toContain('Bad day');
  await enter('/retry');
  expect(sent()).toEqual(['Q1', 'A1', 'Q2', 'A4', 'Q3']);

  await enter('Clear');
  await enter('Q4');
  expect(sent()).toEqual(['Q4']);
});

test('/export writes Markdown, and never over a file of the user', async () => {
  const { enter, cwd } = await chat([call('convert_temperature', TO_KELVIN), say('It is **273.15**.')]);
  writeFileSync(join(cwd, 'mine.md'), 'Mine');
  await enter('Freezing?');

  expect(await enter('/export mine.md')).toContain('exists already');
  for (const _ of [1, 2]) expect(await enter('/export "my chat.md"')).toBe('Wrote my chat.md.');

  expect(readFileSync(join(cwd, 'mine.md'), 'utf8')).toBe('Mine');
  expect(readFileSync(join(cwd, 'my chat.md'), 'utf8')).toMatch(
    /^# Conversation\n\n- Date: \d{4}-.*\n- Model: claude-sonnet-5-6\n- Server: weather 1\.0\.0 .*\n- Client: mcp-chat \d/,
  );
  expect(readFileSync(join(cwd, 'my chat.md'), 'utf8')).toMatch(
    /## You\n\nFreezing\?\n\n## Claude\n.*```\nconvert_temperature \{.*273\.15 kelvin\n```\n\nIt is \*\*273\.15\*\*\.\n$/s,
  );
});

test('/prompt asks for a missing argument once, and /retry keeps the answer', async () => {
  const terminal = await chat([say('A coat.'), say('A hat.')]);
  await terminal.answer('Query:', '/prompt what_to_wear');
  await terminal.answer(/^place.*:$/, "Coeur d'Alene");

  expect(await terminal.enter('/retry')).toContain('A hat.');
  expect(terminal.sent()).toEqual([expect.stringContaining("alerts for Coeur d'Alene, then")]);
});

test('@URI attaches what a server lists or has a template for', async () => {
  const server = scriptedServer(
    `{ capabilities: { resources: {} }, on: {
      'resources/list': () => ({ resources: [{ name: 'a', uri: 'note://a' }] }),
      'resources/templates/list': () => ({ resourceTemplates: [{ name: 'user', uriTemplate: 'user://{id}' }] }),
      'resources/read': ({ uri }) => {
        if (uri === 'user://flaky' && failures++ === 0) throw { message: 'Try later' };
        return { contents: [{ uri, text: 'Text of ' + uri }] };
      },
    } }`,
    'let failures = 0',
  );
  const { enter, sent } = await chat([say('One.'), say('Two.')], { server: server.argv });

  await enter('Ask @bob or a@note://a about @other://x, @note://a, (@user://7) and @note://a.');
  expect(sent().filter((text) => text.startsWith('Text of'))).toEqual([
    'Text of note://a',
    'Text of user://7',
  ]);

  expect(await enter('And @user://flaky?')).toContain('the query was not sent');
  await enter('/retry');
  expect(sent().slice(-4)).toEqual([
    'One.',
    'And @user://flaky?',
    'The resource user://flaky:',
    'Text of user://flaky',
  ]);
});

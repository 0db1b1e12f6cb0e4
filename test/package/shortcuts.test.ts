import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { formatNumber } from '../../src/base/text.ts';
import { clip, paragraph } from '../../src/terminal/layout.ts';
import { BIN, run } from '../support/cli.ts';
import { scriptedServer } from '../support/scripted-server.ts';

test.each([
  ['ASCII', 'A plain description that goes on. '.repeat(4)],
  ['wide letters and emoji', '天気予報 👨‍👩‍👧 🇯🇵 e\u0301 '.repeat(9)],
])('the bundle lays out %s as the libraries themselves do', async (_, description) => {
  const { stdout } = await run([
    'tools',
    ...scriptedServer(JSON.stringify({ tools: { a: { description } } })).argv,
  ]);
  const expected = paragraph(clip(description, 140), 80, 2);

  expect(expected).toContain('\n');
  expect(stdout).toBe(`a()\n${expected}\n`);
});

test.each([0, 999, 1000, 123_456, 1_234_567, -1000])('%d is written as the locale would', (amount) => {
  expect(formatNumber(amount)).toBe(amount.toLocaleString('en-US'));
});

test('the Node that built the command accepts its bytecode', (context) => {
  const report = `
    const { script, bytecode } = require(process.argv[1]);
    console.log(JSON.stringify({ saved: fs.existsSync(bytecode), rejected: script.cachedDataRejected }));`;
  const printed = execFileSync(process.execPath, ['--eval', report, '--', BIN, '--version'], { env: {} });
  const { saved, rejected } = JSON.parse(/^\{.*/m.exec(String(printed))[0]);

  expect(readdirSync(dirname(BIN)).filter((name) => name.endsWith('.v8'))).toHaveLength(1);
  context.skip(!saved, 'another Node built it');
  expect(rejected).toBe(false);
});

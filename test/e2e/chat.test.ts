import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { referenceServer, run, scratchFolder, standIn } from '../support/cli.ts';
import { puppet } from '../support/puppet.ts';
import { call, lastResults, resultText, say, text, thinking, toolUse } from '../support/stand-in-api.ts';

test("answers a question and a follow-up through server-filesystem's tools", async () => {
  const cwd = scratchFolder();
  const path = join(cwd, 'note.txt');
  writeFileSync(path, 'Buy oat milk');
  const api = await standIn([
    { content: [thinking('The note is a file.'), text('Let me look.'), toolUse('read_text_file', { path })] },
    (request) => say(`It says: ${resultText(lastResults(request)[0])}`),
    say('Oat.'),
  ]);

  const { code, stdout } = await run(['--', ...referenceServer('filesystem'), cwd], {
    env: api.env,
    input: 'What does my note say?\nWhich kind?\n',
  });

  expect(code).toBe(0);
  expect(stdout).toContain(`\n[Calling tool read_text_file with args ${JSON.stringify({ path })}]\n`);
  expect(stdout).toContain('It says: Buy oat milk\n');
  expect(api.requests[2].messages.map(({ role }) => role)).toEqual([
    'user',
    'assistant',
    'user',
    'assistant',
    'user',
  ]);
  expect(api.requests[2].messages[1].content[0]).toMatchObject({
    type: 'thinking',
    thinking: 'The note is a file.',
  });
});

test.each([false, true])('launches the server once (modern: %s)', async (modern) => {
  const server = puppet(`{ modern: ${modern}, tools: { ping: { run: () => text('pong') } } }`);
  const api = await standIn([call('ping'), say('Done.')]);

  const { stdout } = await run(server.argv, { env: api.env, input: 'Ping it\n' });

  expect(stdout).toContain(`puppet 1.0.0 (protocol ${modern ? '2026-07-28' : '2025-11-25'})`);
  expect(resultText(lastResults(api.requests[1])[0])).toBe('pong');
  expect(server.pids()).toHaveLength(1);
});

import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, referenceServer } from '../support/cli.ts';
import { callAll, converse, outline } from '../support/converse.ts';
import { call, resultText, say, thinking, toolUse } from '../support/stand-in-api.ts';
import { startNws } from '../support/stand-in-nws.ts';

test('talks through server-everything', async () => {
  const uses = [
    toolUse('get-sum', { a: 2, b: 3 }),
    toolUse('get-tiny-image'),
    toolUse('get-structured-content', { location: 'Chicago' }),
    toolUse('get-resource-links', { count: 1 }),
  ];
  const { code, stdout, stderr, results } = await converse(
    ['--', ...referenceServer('everything')],
    ['Try them', 'Thanks'],
    [{ content: uses }, say('They work.'), say('Welcome.')],
  );

  const [sum, image, structured, links] = results();
  expect(resultText(sum)).toContain('is 5');
  expect(image.content).toContainEqual({
    type: 'image',
    source: expect.objectContaining({ media_type: 'image/png' }),
  });
  expect(JSON.parse(resultText(structured))).toHaveProperty('temperature');
  expect(resultText(links)).toMatch(/\[resource link\] demo:.*\nname: /);
  expect(stdout).toMatch(/2025-11-25.*They work\..*Welcome\./s);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
});

test('answers a question and a follow-up through the demo', async () => {
  const nws = await startNws();
  onTestFinished(() => nws.close());
  const { stdout, stderr, results } = await converse(
    ['--demo'],
    ['Any alerts in California?', 'And the forecast for Sacramento?'],
    [
      call('get_alerts', { state: 'CA' }),
      say('Two.'),
      call('get_forecast', { latitude: 38.58, longitude: -121.49 }),
      say('Sunny.'),
    ],
    { env: { NWS_BASE_URL: nws.url } },
  );

  expect(stdout).toContain('2026-07-28');
  expect(stdout).toContain('\n[get_alerts returned 2 items]\n');
  expect(resultText(results(1)[0])).toContain('Wind Advisory');
  expect(resultText(results(3)[0])).toContain('high near 75');
  expect(stderr).toBe('');
});

test.each([
  ['legacy', '2025-11-25'],
  ['modern', '2026-07-28'],
])('shows the logs of a %s SDK server, and follows its tool list', async (era, revision) => {
  const { stdout, stderr, requests, results } = await converse(
    ['--', process.execPath, join(ROOT, `test/support/servers/sdk-${era}.mjs`)],
    ['Go'],
    [
      { content: [thinking('Log first.'), toolUse('log')] },
      callAll('unlock'),
      { content: [thinking('A new tool.'), toolUse('secret')] },
      say('Done.'),
    ],
  );

  expect(stdout).toContain(revision);
  expect(stderr).toBe('[LOG/INFO] Starting\n[LOG/ERROR] {"disk":"full"}\n');
  expect(requests.map(({ tools }) => tools.length)).toEqual([2, 2, 3, 3]);
  expect(resultText(results(3)[0])).toBe('42');
  // Thinking that is bound to the old tools stays out; what came after is sent.
  const thoughts = requests.map((request) =>
    outline(request).flatMap((word, at) => (word === 'thinking' ? at : [])),
  );
  expect(thoughts).toEqual([[], [1], [], [5]]);
});

import { expect, test } from 'vitest';
import { run, standIn, start } from '../support/cli.ts';
import { converse, outline, timesIn } from '../support/converse.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, say, startApi, text, thinking, toolUse } from '../support/stand-in-api.ts';

const PING = `{ tools: { ping: { run: ({ size }) => text(size ? 'x'.repeat(size) : 'pong') } } }`;
const busy = (status, wait = '0') => ({ status, message: 'Busy', headers: { 'retry-after': wait } });
const halfOf = (fault) => ({ content: [text('Half of a reply, and then'), toolUse('ping')], fault });

test.each([[[]], [['--no-stream']]])('retries what may pass, and runs no tool twice %j', async (flags) => {
  const faults = [
    [busy(429), '429'],
    [busy(500), '500'],
    [busy(529), '529'],
    [{ fault: 'reset' }, 'connection to the API was lost'],
    [halfOf('reset'), 'broke off|was lost'],
    [halfOf('error-event'), 'Overloaded'],
    [halfOf('early-end'), 'broke off'],
    [{ content: [], fault: 'early-end' }, 'broke off'],
  ];
  const server = scriptedServer(PING);
  const { stderr, requests } = await converse(
    [...flags, ...server.argv],
    ['Go'],
    [...faults.flatMap(([fault]) => [fault, call('ping')]), say('Done.')],
  );

  expect(stderr.trimEnd().split('\n')).toEqual(
    faults.map(([, why]) => expect.stringMatching(`(${why}).*; retrying in .* \\(1 of 4\\)`)),
  );
  expect(outline(requests.at(-1))).toEqual(['Go', ...faults.flatMap(() => ['tool_use', 'tool_result'])]);
  expect(server.received('tools/call')).toHaveLength(faults.length);
});

test.each([
  ['too many failures', Array(5).fill(busy(503)), /Gave up after 4 retries/],
  ['a long wait', [busy(429, '3600')], /asks us to wait 60 minutes/],
  [
    'a spend limit',
    [{ ...busy(429), details: { error_code: 'enforced_spend_limit_reached' } }],
    /spend limit/,
  ],
  ['a request that is too large', [{ status: 413, message: 'Too large' }], /\/undo.*clear/],
  ['a redirect', [{ status: 307, message: '', headers: { location: '/elsewhere' } }], /key is not sent on/],
])('%s ends the query, and not the chat', async (_, failures, message) => {
  const { code, stderr, requests } = await converse(
    scriptedServer().argv,
    ['One', 'Two'],
    [...failures, say('Yes.')],
  );

  expect(stderr).toMatch(message);
  expect(timesIn(stderr, 'retrying')).toBe(failures.length - 1);
  expect(outline(requests.at(-1))).toEqual(['Two']);
  expect(code).toBe(0);
});

test('backs off, and a wait can be interrupted', async () => {
  const overloaded = { status: 529, message: 'Overloaded' };
  const api = await standIn([overloaded, overloaded, busy(429, '60')]);
  const asking = start(['-p', 'Hi', ...scriptedServer().argv], { env: api.env });
  await expect.poll(asking.stderr).toMatch(/retrying in 0.5 s.*retrying in 1 s.*retrying in 60 s/s);
  asking.child.kill('SIGINT');

  expect((await asking.done).code).toBe(130);
});

test('says what to do about a wrong key, an unknown model and an unreachable endpoint', async () => {
  const { env } = await standIn();
  const gone = await startApi();
  await gone.close();
  const ask = async (extra) => {
    const { code, stderr } = await run(['-p', 'Hi', ...scriptedServer().argv], { env: { ...env, ...extra } });
    return `${code} ${stderr}`;
  };

  expect(await ask({ ANTHROPIC_API_KEY: 'sk-ant-wrong' })).toMatch(
    /^1 Error: .*refused your key.*ANTHROPIC_API_KEY\.\n$/,
  );
  expect(await ask({ ANTHROPIC_MODEL: 'claude-nope' })).toMatch(
    /^1 Error: .*model claude-nope.*--model.*\n$/,
  );
  expect(await ask(gone.env)).toMatch(
    /^1 Error: Could not reach the API at .*ECONNREFUSED.*ANTHROPIC_BASE_URL\.\n$/,
  );
});

test('sends no header from ANTHROPIC_CUSTOM_HEADERS', async () => {
  const env = { ANTHROPIC_CUSTOM_HEADERS: 'X-Gateway-Token: made-up\r\n X-Api-Key : another\nnot a header' };
  const { api, stdout } = await converse(scriptedServer().argv, ['Hi'], [say('Hello.')], { env });

  expect(api.headers[0]).not.toHaveProperty('x-gateway-token');
  expect(stdout).toContain('Hello.');
});

test.each([
  ['the window', 50_000, { windowTokens: 10_000 }],
  ['the request size', 33e6, {}],
])('a conversation that outgrows %s is told the way out, and goes on', async (_, size, options) => {
  const { stderr, requests } = await converse(
    ['--max-result-chars', '40000000', ...scriptedServer(PING).argv],
    ['One', 'Two', 'Three'],
    [{ content: [thinking('Easy.'), text('First')] }, call('ping', { size }), say('Third')],
    options,
  );

  expect(stderr).toMatch(/too large.*\/undo.*clear.*--max-result-chars/);
  expect(outline(requests.at(-1))).toEqual(['One', 'thinking', 'First', 'Three']);
});

test('gets along with a gateway', async () => {
  const refuse = (request) => {
    const field = ['cache_control', 'thinking'].find((name) => name in request);
    return field && { status: 400, message: `${field}: Extra inputs are not permitted` };
  };
  const calling = (...ids) => ({ content: [text(''), ...ids.map((id) => toolUse('ping', {}, id))] });
  const { stdout, stderr, requests } = await converse(
    scriptedServer(PING).argv,
    ['One', 'Two'],
    [calling('call', 'call_2'), calling('call'), { content: [text(''), text('First')] }, say('Second')],
    { refuse, trailingDone: true },
  );

  expect(stdout).toMatch(/First.*Second/s);
  expect(stderr).toMatch(/^Warning: .*without prompt caching\.\nWarning: .*refuses the thinking field.*\n$/);
  expect(requests).toHaveLength(6);
});

test('leaves out earlier thinking for good once the API refuses it', async () => {
  const refuse = (request) =>
    JSON.stringify(request).includes('Old')
      ? { status: 400, message: 'Invalid `signature` in `thinking` block' }
      : undefined;
  const { requests } = await converse(
    scriptedServer().argv,
    ['One', 'Two', 'Three'],
    [
      { content: [thinking('Old'), text('First')] },
      { content: [thinking('New'), text('Second')] },
      say('Third'),
    ],
    { refuse },
  );

  expect(requests).toHaveLength(4);
  expect(outline(requests[3])).toEqual(['One', 'First', 'Two', 'thinking', 'Second', 'Three']);
});

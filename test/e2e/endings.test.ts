import { expect, test } from 'vitest';
import { converse, outline, timesIn } from '../support/converse.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, say, text, thinking, toolUse } from '../support/stand-in-api.ts';

const PING = `{ tools: { ping: { run: () => text('pong') } } }`;
const ROUND = ['Ask', 'thinking', 'tool_use', 'tool_result'];
const TOOLS_RAN = 'Tools had already run';
const wantsTool = [text('Half'), toolUse('ping')];

/** How the query ends, the reply that ends it, what the user is told, and what history keeps. */
const ENDINGS = [
  ['answered', say('Answer'), 'Answer\n', [...ROUND, 'Answer']],
  [
    'cut off',
    { content: wantsTool, stop_reason: 'max_tokens' },
    '\n[Reply cut off at the max_tokens limit]\n',
    ROUND,
  ],
  [
    'out of window',
    { content: wantsTool, stop_reason: 'model_context_window_exceeded' },
    'window is full',
    ROUND,
  ],
  ['empty', { content: [thinking('Hm.'), text(' \n')] }, '\n[The model gave no answer]\n', ROUND],
  ['at the turn limit', call('ping'), '\n[Stopped after 1 tool-use turns]\n', ROUND],
  [
    'refused',
    { content: wantsTool, stop_reason: 'refusal' },
    '\n[The model declined to answer; the query is not kept in history]\n',
    [],
  ],
  ['by an API error', { status: 400, message: 'No good' }, 'Error: The API answered 400 (No good', []],
  ['for an unknown reason', { content: wantsTool, stop_reason: 'pause_turn' }, 'stop_reason pause_turn', []],
  ['with a malformed call', { content: [toolUse('ping', [1])] }, 'reply is malformed', []],
];

test('however a query ends, the user is told and the chat goes on', async () => {
  const server = scriptedServer(PING);
  const round = { content: [thinking('Ping it.'), toolUse('ping')] };
  // The unknown command marks the end of each case on stderr.
  const { code, stdout, stderr, requests } = await converse(
    ['--max-turns', '1', ...server.argv],
    ENDINGS.flatMap(() => ['Before', 'Ask', 'After', 'clear', '/end-of-case']),
    ENDINGS.flatMap(([, ending]) => [say('Fine'), round, ending, say('Still here')]),
  );

  const [outputs, errors] = [stdout, stderr].map((all) => all.split(/.*end-of-case.*/));
  for (const [index, [name, , notice, kept]] of ENDINGS.entries()) {
    expect(outputs[index] + errors[index], name).toContain(notice);
    expect(outline(requests[4 * index + 3]), name).toEqual(['Before', 'Fine', ...kept, 'After']);
    expect(timesIn(errors[index], TOOLS_RAN), name).toBe(kept.length === 0 ? 1 : 0);
    expect(outputs[index], name).toContain('Still here');
  }
  expect(server.received('tools/call')).toHaveLength(ENDINGS.length);
  expect(code).toBe(0);
});

test('keeps the query alone when its first reply is empty, and says nothing of tools that never ran', async () => {
  const { stderr, requests } = await converse(
    scriptedServer().argv,
    ['One', 'Two', 'Three'],
    [{ content: [] }, { content: [], stop_reason: 'refusal' }, say('Yes')],
  );

  expect(outline(requests[2])).toEqual(['One', 'Three']);
  expect(stderr).toBe('');
});

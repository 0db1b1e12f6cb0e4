import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { judge, usageOf } from '../../src/chat/reply.ts';
import { MessagesApi } from '../../src/claude/messages-api.ts';

/** Asks a gateway that always sends this body. */
async function ask(how: 'stream' | 'whole', type: string, body: string, { staysOpen = false } = {}) {
  const server = createServer((_, response) => {
    response.writeHead(200, { 'content-type': type }).write(body);
    if (!staysOpen) response.end();
  });
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = new MessagesApi({
    apiKey: 'made-up',
    baseURL: `http://127.0.0.1:${server.address().port}`,
  });
  return endpoint[how]({ model: 'any', max_tokens: 1, messages: [] }, new AbortController().signal, () => {});
}

const streamOf = (content_block, delta, stop_reason, usage = []) =>
  [
    { type: 'message_start', message: { role: 'assistant', content: [], usage: usage[0] } },
    { type: 'content_block_start', index: 0, content_block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage: usage[1] },
    { type: 'message_stop' },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join('');
const hello = (usage?) =>
  streamOf({ type: 'text' }, { type: 'text_delta', text: 'Hello' }, 'end_turn', usage);

test('takes a stream with no usage, a wrong content type and no end', async () => {
  const reply = await ask('stream', 'text/plain', hello(), { staysOpen: true });

  expect(reply.content).toEqual([{ type: 'text', text: 'Hello' }]);
  expect(usageOf(reply)).toMatchObject({ inputTokens: 0, outputTokens: 0 });
});

test('a later figure replaces an earlier one, unless it is null', async () => {
  const usage = [
    { input_tokens: 9, output_tokens: 1 },
    { input_tokens: null, output_tokens: 5 },
  ];
  expect(usageOf(await ask('stream', 'text/event-stream', hello(usage)))).toMatchObject({
    inputTokens: 9,
    outputTokens: 5,
  });
});

test('tool input that is not whole is never run', async () => {
  const use = { type: 'tool_use', id: 'a', name: 'remove', input: {} };
  const half = { type: 'input_json_delta', partial_json: '{"path": "/", "dryRun": tr' };
  const replyFor = (reason) => ask('stream', 'text/event-stream', streamOf(use, half, reason));

  expect(judge(await replyFor('max_tokens'))).toBe('cut_off');
  await expect(replyFor('tool_use').then(judge)).rejects.toThrow('malformed');
});

test.each([
  ['stream', 'text/html', '<html>Sign in</html>', /text\/html.*ANTHROPIC_BASE_URL/],
  ['whole', 'text/html', '<html>Sign in</html>', /text\/html.*ANTHROPIC_BASE_URL/],
  ['stream', 'application/json', '{"content":[]}', /--no-stream/],
  ['whole', 'application/json', '{"choices":[]}', /not a message/],
  ['whole', 'application/json', '{"content":[null]}', /not a message/],
])('explains a 200 that is no reply: %s, %s, %s', async (how, type, body, message) => {
  await expect(ask(how, type, body)).rejects.toMatchObject({
    code: 'api',
    message: expect.stringMatching(message),
  });
});

import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { sendRequest } from '../../src/claude/http.ts';

async function serving(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const send = (url, more = {}) =>
  sendRequest({ method: 'POST', url, headers: {}, body: '{}', silenceMs: 0, ...more });
const read = async (...args) => text((await send(...args)).body);

test('it gives up on silence before the headers, and in the body', async () => {
  const url = await serving((request, response) => request.url === '/started' && response.write('a'));

  await expect(send(url, { silenceMs: 50 })).rejects.toMatchObject({ code: 'ETIMEDOUT' });
  await expect(read(`${url}/started`, { silenceMs: 500 })).rejects.toThrow();
});

test("with no limit, it outwaits the 5 s timeout of Node's agent", async () => {
  const url = await serving(async (_, response) => response.end(await sleep(5500, 'late')));

  expect(await read(url)).toBe('late');
});

test.each([204, 307, 429])('the status %d comes back as it is, with its headers', async (status) => {
  const url = await serving((_, response) =>
    response.writeHead(status, { location: '/elsewhere', 'set-cookie': ['a=1', 'b=2'] }).end(),
  );

  const response = await send(url);

  expect([response.status, response.headers.get('location'), await text(response.body)]).toEqual([
    status,
    '/elsewhere',
    '',
  ]);
});

test('an abort ends a body that is being read', async () => {
  const url = await serving((_, response) => response.write('a'));
  const stop = new AbortController();
  const reading = text((await send(url, { signal: stop.signal })).body);

  stop.abort();

  await expect(reading).rejects.toThrow();
});

test('a connection that the server gave up after its last reply is replaced', async () => {
  const used = new Set();
  const url = await serving(({ socket }, response) => {
    if (used.has(socket)) return socket.destroy();
    used.add(socket);
    response.end('fresh');
  });

  expect([await read(url), await read(url), used.size]).toEqual(['fresh', 'fresh', 2]);
});

test('an abort on a reused connection does not send the request again', async () => {
  const stop = new AbortController();
  let requests = 0;
  const url = await serving((_, response) => (++requests === 1 ? response.end() : stop.abort()));
  await read(url);

  await expect(send(url, { signal: stop.signal })).rejects.toMatchObject({ name: 'AbortError' });
  expect(requests).toBe(2);
});

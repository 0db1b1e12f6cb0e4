import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { MAX_MESSAGE_BYTES } from '../../src/mcp/options.ts';
import { startEverything } from '../support/everything.ts';
import { type Exchange, type Kind, sendJson, serve, startMcp } from '../support/http-servers.ts';
import { connected, failure, remote } from '../support/remote.ts';

vi.setConfig({ testTimeout: 30_000 });

const KINDS: Kind[] = ['modern', 'legacy', 'json', 'resumable', 'sse'];
const STREAM = { 'content-type': 'text/event-stream' };
const isCall = ({ message }: Exchange) => message?.method === 'tools/call';
const until = (check: () => unknown) => vi.waitFor(check, { timeout: 10_000, interval: 5 });

describe.each(KINDS)('a %s server', (kind) => {
  test('is reached, with the headers on every request', async () => {
    const mcp = await startMcp(kind);
    const { server, echo } = await connected(mcp.url, { headers: { 'X-Team': 'blue' } });
    expect(server.handshake.protocolVersion).toBe(kind === 'modern' ? '2026-07-28' : '2025-11-25');
    expect((await server.tools()).entries.map(({ name }) => name)).toEqual(['echo', 'wait']);
    expect(await Promise.all([echo('héllo 🌍'), echo('two')])).toEqual(['héllo 🌍', 'two']);
    await server.close();
    expect(new Set(mcp.seen.map(({ request }) => request.headers['x-team']))).toEqual(new Set(['blue']));
  });

  test('can send 20 MB', async () => {
    const mcp = await startMcp(kind);
    const { call } = await connected(mcp.url);
    mcp.intercept = (exchange) => {
      const result = { content: [{ type: 'text', text: 'x'.repeat(20e6) }] };
      return (
        isCall(exchange) && answer(mcp, kind, exchange, JSON.stringify({ id: exchange.message.id, result }))
      );
    };
    expect((await call('echo')).length).toBe(20e6);
  });

  test('is told of a cancelled call', async () => {
    const mcp = await startMcp(kind);
    const { call, echo } = await connected(mcp.url);
    const cancel = new AbortController();
    const outcome = failure(call('wait', {}, cancel.signal));
    await until(() => expect(mcp.calls).toEqual(['wait']));
    cancel.abort();
    expect(await outcome).toMatch(/^cancelled/);
    await until(() => expect(mcp.cancelled).toBe(1));
    expect(await echo('next')).toBe('next');
    // In 2026-07-28, closing the request's stream is the cancellation, and the notification is not allowed.
    const notified = mcp.seen.filter(({ message }) => message?.method === 'notifications/cancelled');
    expect(notified).toHaveLength(kind === 'modern' ? 0 : 1);
  });

  test('that goes away in mid-call fails that call, and is used again when it is back', async () => {
    const mcp = await startMcp(kind);
    const { call, echo } = await connected(mcp.url);
    const outcome = failure(call('wait'));
    await until(() => expect(mcp.calls).toEqual(['wait']));
    await mcp.stop();
    expect(await outcome).toMatch(/^server: The connection (ended|to the server was lost).* may have run/);
    for (let tries = 0; tries < 5; tries++) expect(await failure(echo('early'))).toMatch(/was refused/);
    mcp.sessions.clear();
    await mcp.resume();
    expect(await echo('next')).toBe('next');
    expect(mcp.calls).toEqual(['wait', 'next']);
  });

  test.each([
    ['broken JSON', (id) => `{"jsonrpc":"2.0","id":${id},"result":{"content":[`, /not valid JSON-RPC/],
    ['no result', (id) => `{"jsonrpc":"2.0","id":${id}}`, /has no result/],
    ['no id', () => '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Eh?"}}', /-32700: Eh\?/],
    ['too much', (id) => `{"id":${id},"result":"${'x'.repeat(MAX_MESSAGE_BYTES + 1e6)}`, /limit of 64 MiB/],
  ])('whose answer has %s fails that call alone', async (_, text, reason) => {
    const mcp = await startMcp(kind);
    const { echo } = await connected(mcp.url);
    mcp.intercept = (exchange) => isCall(exchange) && answer(mcp, kind, exchange, text(exchange.message.id));
    expect(await failure(echo('first'))).toMatch(reason);
    mcp.intercept = undefined;
    expect(await echo('next')).toBe('next');
  });

  test('whose list has one entry that is nested too deeply keeps the others', async () => {
    const mcp = await startMcp(kind);
    const { server } = await connected(mcp.url);
    const deep = `{"name":"deep","x":${'['.repeat(20_000)}${']'.repeat(20_000)}}`;
    const result = `{"tools":[${deep},{"name":"fine","inputSchema":{"type":"object"}}]}`;
    mcp.intercept = (exchange) =>
      exchange.message?.method === 'tools/list' &&
      answer(mcp, kind, exchange, `{"jsonrpc":"2.0","id":${exchange.message.id},"result":${result}}`);
    expect((await server.tools()).entries.map(({ name }) => name)).toEqual(['fine']);
  });

  test('has no request left open after close', async () => {
    const mcp = await startMcp(kind);
    const { server, call } = await connected(mcp.url);
    await server.tools();
    const outcome = failure(call('wait'));
    await until(() => expect(mcp.calls).toEqual(['wait']));
    await server.close();
    expect(await outcome).toMatch(/^cancelled/);
    await until(() => expect(mcp.seen.filter(({ response }) => !response.closed)).toHaveLength(0));
    if (kind !== 'sse') expect(mcp.sessions.size).toBe(0);
  });
});

/** Answers as that kind of server would, but leaves a stream open. */
function answer(mcp, kind: Kind, { response }: Exchange, text: string) {
  if (kind === 'modern' || kind === 'json') {
    return response.writeHead(200, { 'content-type': 'application/json' }).end(text);
  }
  const stream =
    kind === 'sse'
      ? mcp.seen.findLast(({ request }) => request.method === 'GET').response
      : response.writeHead(200, STREAM);
  stream.write(`${kind === 'resumable' ? 'id: 1\ndata:\n\n' : ''}data: ${text}\n\n`);
  return kind === 'sse' ? response.writeHead(202).end() : response;
}

describe.each(['streamableHttp', 'sse'] as const)('server-everything over %s', (mode) => {
  test('answers, can ask the user something, and answers again after a restart', async () => {
    const everything = await startEverything(mode);
    const elicit = vi.fn(async () => ({ action: 'decline' as const }));
    const { server, call } = await connected(everything.url, {}, { elicit });
    expect((await server.tools()).entries.length).toBeGreaterThan(10);
    expect(await call('echo', { message: 'one' })).toBe('Echo: one');
    expect(await call('trigger-elicitation-request')).toMatch(/declined/);
    expect(elicit).toHaveBeenCalledOnce();
    await everything.stop();
    await startEverything(mode, everything.port);
    expect(await call('echo', { message: 'two' })).toBe('Echo: two');
  });
});

test('a stream that breaks is resumed, more than once, without running the call again', async () => {
  const mcp = await startMcp('resumable');
  const { call } = await connected(mcp.url);
  const outcome = call('wait');
  await until(() => expect(mcp.calls).toEqual(['wait']));
  await sleep(100);
  const resumptions = () => mcp.seen.filter(({ request }) => request.headers['last-event-id']);
  mcp.seen.find(isCall).response.destroy();
  await until(() => expect(resumptions()[0]?.response.headersSent).toBe(true));
  await sleep(100);
  resumptions()[0].response.destroy();
  mcp.release();
  expect(await outcome).toBe('released');
  expect(mcp.calls).toEqual(['wait']);
});

test.each(['modern', 'legacy'] as const)('a %s server is heard when its tools change', async (kind) => {
  const mcp = await startMcp(kind);
  const { server } = await connected(mcp.url);
  const before = await server.tools();
  await until(async () => {
    if (kind === 'modern') mcp.modern.notify.toolsChanged();
    for (const session of mcp.sessions.values()) {
      await session.send({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });
    }
    expect(await server.tools()).not.toBe(before);
  });
});

test('a modern server that was away is heard again', async () => {
  const mcp = await startMcp('modern');
  const { server } = await connected(mcp.url);
  await server.tools();
  await sleep(100);
  await mcp.stop();
  await until(async () => expect(await failure(server.tools())).toMatch(/was refused/));
  await mcp.resume();
  const before = await server.tools();
  await until(async () => {
    mcp.modern.notify.toolsChanged();
    expect(await server.tools()).not.toBe(before);
  });
});

test.each([
  ['a 500', ({ response }) => response.writeHead(500).end('Traceback')],
  ['a closed socket', ({ response }) => response.destroy()],
  ['a 202', ({ response }) => response.writeHead(202).end()],
  ['an empty stream', ({ response }) => response.writeHead(200, STREAM).end()],
  [
    'no id',
    ({ response }) => sendJson(response, 200, { id: null, error: { code: -32601, message: 'What?' } }),
  ],
])('a legacy server that answers the probe with %s is reached', async (_, reply) => {
  const mcp = await startMcp(
    'legacy',
    (exchange) => exchange.message?.method === 'server/discover' && reply(exchange),
  );
  expect(await (await connected(mcp.url)).echo('hi')).toBe('hi');
});

test('a server that is said to be of the old kind is not tried any other way', async () => {
  const mcp = await startMcp('sse');
  await connected(mcp.url, { sse: true });
  expect(mcp.seen[0].request.method).toBe('GET');
});

describe('a redirect', () => {
  test.each(['modern', 'sse'] as const)('within the origin of a %s server is followed', async (kind) => {
    const mcp = await startMcp(
      kind,
      ({ url, response }) => url.pathname === '/old' && response.writeHead(307, { location: '/mcp' }).end(),
    );
    expect(await (await connected(`${mcp.origin}/old`)).echo('hi')).toBe('hi');
  });

  test.each([false, true])('that never ends is given up (sse: %s)', async (sse) => {
    const { origin } = await serve(({ response }) => response.writeHead(307, { location: '/again' }).end());
    expect(await failure(remote(origin, { sse }).server.connect())).toMatch(/^connect: .*[rR]edirect/);
  });

  test.each([false, true])('to another origin is not (sse: %s)', async (sse) => {
    const other = await startMcp('modern');
    const { origin } = await serve(({ response }) =>
      response.writeHead(307, { location: `${other.url}?key=abc` }).end(),
    );
    const { server } = remote(origin, { sse, headers: { Authorization: 'Bearer private' } });
    expect(await failure(server.connect())).toContain(`It redirects to ${other.url}, where`);
    expect(other.seen).toHaveLength(0);
  });
});

describe.each(['auto', 'legacy', '2026-07-28'] as const)('connecting (%s) explains', (protocol) => {
  const attempt = (url: string, headers = {}) =>
    failure(remote(url, { headers }, { protocol }).server.connect());

  test.each([
    [401, /HTTP 401\. It needs credentials/],
    [403, /HTTP 403\. Access is denied/],
    [404, /HTTP 404\. Check the path/],
    [503, /HTTP 503\.$/],
    [200, /answered with a web page/],
  ])('a page with status %i', async (status, reason) => {
    const { origin } = await serve(({ response }) =>
      response.writeHead(status, { 'content-type': 'text/html' }).end('<html>Hello</html>'),
    );
    const message = await attempt(`${origin}/mcp?key=private`);
    expect(message).toMatch(reason);
    expect(message).toMatch(/^connect: /);
    expect(message).not.toMatch(/private|<html>/);
  });

  test('a refused key, without repeating it', async () => {
    const { origin } = await serve(({ request, response }) =>
      response.writeHead(401).end(`${request.url}: no ${request.headers.authorization}`),
    );
    expect(await attempt(`${origin}/mcp?key=abc`, { authorization: 'Bearer private-key' })).toBe(
      `connect: ${origin}/mcp answered HTTP 401: "/mcp[hidden]: no Bearer [hidden]". It does not accept the Authorization header that you gave.`,
    );
  });

  test('a closed port, and a port without TLS', async () => {
    const { origin, stop } = await serve(() => {});
    expect(await attempt(origin.replace('http', 'https'))).toMatch(/^connect: .* does not speak TLS/);
    await stop();
    expect(await attempt(origin)).toMatch(/^connect: .* was refused .* Is the server running/);
  });
});

test('connecting explains silence, whichever protocol is tried', async () => {
  const attempts = (['auto', 'legacy', '2026-07-28'] as const).map(async (protocol) => {
    const { origin, seen } = await serve(() => {});
    const { server } = remote(origin, {}, { protocol, connectTimeoutSeconds: 1 });
    expect(await failure(server.connect())).toMatch(/^connect: .* did not answer within/);
    await until(() => expect(seen.map(({ response }) => response.closed)).toEqual([true]));
  });
  await Promise.all(attempts);
});

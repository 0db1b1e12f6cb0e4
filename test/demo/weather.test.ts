import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { get } from 'node:http';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startNws } from '../support/stand-in-nws.ts';

vi.setConfig({ testTimeout: 30_000, hookTimeout: 30_000 });

const args = ['dist/cli/weather.js'];
const sacramento = { latitude: 38.581572, longitude: -121.4944 };
const failed = (words) => ({ isError: true, content: [{ text: expect.stringContaining(words) }] });

async function connect(nws, mode = 'legacy') {
  const client = new Client({ name: 'test', version: '1.0.0' }, { versionNegotiation: { mode } });
  const env = { NWS_BASE_URL: nws.url };
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env }));
  return client;
}

describe.each([
  ['auto', '2026-07-28'],
  ['legacy', '2025-11-25'],
])('negotiating %s', (mode, revision) => {
  let nws: Awaited<ReturnType<typeof startNws>>;
  let client: Client;
  const call = (name, input) => client.callTool({ name, arguments: input });
  // Before 2026-07-28 structured content had to be an object, so the SDK wraps an array.
  const structured = (list) => (mode === 'auto' ? list : { result: list });

  beforeAll(async () => {
    nws = await startNws();
    client = await connect(nws, mode);
  });
  afterAll(() => Promise.all([client.close(), nws.close()]));

  test('describes itself, its tools and their parameters', async () => {
    expect(client.getNegotiatedProtocolVersion()).toBe(revision);
    expect(client.getServerVersion().name).toBe('weather');
    const { tools } = await client.listTools();
    expect(tools.map((tool) => tool.name)).toEqual(['get_forecast', 'get_alerts', 'convert_temperature']);
    expect(tools[1].outputSchema.type).toBe(mode === 'auto' ? 'array' : 'object');
    for (const tool of tools) {
      expect(tool.annotations.readOnlyHint).toBe(true);
      for (const item of [tool, ...Object.values(tool.inputSchema.properties)]) {
        expect(item.description).toMatch(/\w/);
      }
    }
  });

  test('gives a forecast, naming itself and needing no redirect', async () => {
    nws.requests.length = 0;
    const { content } = await call('get_forecast', sacramento);
    expect(content[0].text).toMatch(/^Today: Sunny.*\nTonight: Clear/);
    expect(nws.requests).toMatchObject([
      { url: '/points/38.5816,-121.4944', headers: { 'user-agent': 'mcp-chat-demo/1.0' } },
      { url: '/gridpoints/STO/41,68/forecast' },
    ]);
  });

  test('gives the real alerts of a state, in any letter case', async () => {
    expect((await call('get_alerts', { state: 'ca' })).structuredContent).toMatchObject(
      structured([{ event: 'Wind Advisory' }, { event: 'Flood Watch', headline: null }]),
    );
    const quiet = await call('get_alerts', { state: 'VT' });
    expect(quiet.structuredContent).toEqual(structured([]));
    expect(quiet.content[0].text).toBe('No active alerts for VT.');
  });

  test.each([
    [100, 'celsius', 'fahrenheit', 212],
    [32, 'fahrenheit', 'celsius', 0],
    [75, 'fahrenheit', 'celsius', 23.89],
    [-40, 'celsius', 'fahrenheit', -40],
    [0, 'kelvin', 'fahrenheit', -459.67],
    [-273.15, 'celsius', 'kelvin', 0],
  ])('converts %d %s to %s', async (value, from, to, expected) => {
    const { content } = await call('convert_temperature', { value, from, to });
    expect(content[0].text).toBe(`${value} ${from} is ${expected} ${to}`);
  });

  test.each([
    ['get_forecast', { latitude: 51.5, longitude: 1e-7 }, '51.5,0: the National Weather Service covers only'],
    ['get_forecast', { latitude: 37, longitude: -126 }, 'Marine Forecast Not Supported'],
    ['get_forecast', { latitude: -14.3, longitude: -170.7 }, 'has no forecast'],
    ['get_forecast', { latitude: 91, longitude: 0 }, 'latitude'],
    ['get_alerts', { state: 'ZZ' }, 'ZZ is not the code of a US state'],
    ['get_alerts', { state: 'Texas' }, 'two-letter code'],
    ['convert_temperature', { value: -1, from: 'kelvin', to: 'celsius' }, 'below absolute zero'],
    ['convert_temperature', { value: 1, from: 'rankine', to: 'celsius' }, 'fahrenheit'],
  ])('%s explains why not %j', async (name, input, words) => {
    expect(await call(name, input)).toMatchObject(failed(words));
  });

  test('has one resource and one prompt', async () => {
    const { resources } = await client.listResources();
    const { prompts } = await client.listPrompts();
    expect([resources.length, prompts.length]).toEqual([1, 1]);
    const { contents } = await client.readResource({ uri: resources[0].uri });
    expect(contents[0].text).toContain('National Weather Service');
    const { messages } = await client.getPrompt({ name: prompts[0].name, arguments: { place: 'Denver' } });
    expect(messages[0].content.text).toContain('Denver');
  });
});

test.each([
  ['unavailable', '503: Unavailable Resource'],
  ['denied', '403: Forbidden'],
  ['garbled', 'unreadable answer'],
  ['offline', 'Is this computer offline?'],
])('says so when the service is %s', async (fault, words) => {
  const nws = await startNws({ fault });
  const client = await connect(nws);
  onTestFinished(async () => void (await Promise.all([client.close(), nws.close()])));
  if (fault === 'offline') await nws.close();
  expect(await client.callTool({ name: 'get_forecast', arguments: sacramento })).toMatchObject(failed(words));
  expect(await client.callTool({ name: 'get_alerts', arguments: { state: 'CA' } })).toMatchObject(
    failed(words),
  );
});

test('exits at end of input, without waiting for the service', async () => {
  const nws = await startNws({ fault: 'hang' });
  const child = spawn(process.execPath, args, { env: { NWS_BASE_URL: nws.url } });
  onTestFinished(() => {
    child.kill();
    return nws.close();
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const clientInfo = { name: 'test', version: '1.0.0' };
  send({
    id: 1,
    method: 'initialize',
    params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo },
  });
  send({ method: 'notifications/initialized' });
  send({ id: 2, method: 'tools/call', params: { name: 'get_forecast', arguments: sacramento } });
  await vi.waitUntil(() => nws.requests.length > 0, 20_000);
  child.stdin.end();
  // Sooner than the demo's own timeout, which would also end it.
  expect(await once(child, 'exit', { signal: AbortSignal.timeout(10_000) })).toEqual([0, null]);
});

test('the stand-in wants a User-Agent, and redirects a point with five decimals', async () => {
  const nws = await startNws();
  onTestFinished(nws.close);
  const [anonymous] = await once(get(`${nws.url}/points/38,-121`), 'response');
  expect(anonymous.resume().statusCode).toBe(403);
  const { status, headers } = await fetch(`${nws.url}/points/38.58157,-121`, { redirect: 'manual' });
  expect([status, headers.get('location')]).toEqual([301, '/points/38.5816,-121']);
});

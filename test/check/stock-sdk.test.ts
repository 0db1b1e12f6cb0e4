// Being lenient in the chat must never make `check` pass a server that the official SDK refuses.
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { scriptedServer } from '../support/scripted-server.ts';

const GOOD = `{ name: 't', description: 'Does it.', inputSchema: { type: 'object' } }`;
const tools = (fields, list = GOOD) => `'tools/list': () => ({ tools: [${list}], ${fields} })`;
const tool = (fields) => tools('', `{ ...${GOOD}, ${fields} }`);
const header = (schema) =>
  tool(`inputSchema: { type: 'object', properties: { a: { description: 'A', ${schema} } } }`);

// Whether the server speaks 2026-07-28, and its faulty handler.
const FAULTS = [
  [true, tools('resultType: undefined')],
  [true, tools(`resultType: 'partial'`)],
  [true, tools('ttlMs: undefined')],
  [true, tools('ttlMs: -1')],
  [true, tools('cacheScope: undefined')],
  [true, tools(`cacheScope: 'everyone'`)],
  [true, `${tools('')}, 'prompts/list': () => ({ prompts: [], ttlMs: undefined })`],
  [false, tools('nextCursor: null')],
  [false, tool('description: null')],
  [false, tool('inputSchema: undefined')],
  [false, tool(`inputSchema: { type: 'object', required: null }`)],
  [false, tool(`inputSchema: { type: 'object', properties: null }`)],
  [false, tool(`outputSchema: { type: 'array' }`)],
  [false, tool(`annotations: { readOnlyHint: 'yes' }`)],
  [false, `${tools('')}, 'prompts/list': () => ({ prompts: [{ name: 'p', arguments: null }] })`],
];

const serverWith = (modern, handlers) =>
  scriptedServer(
    `{ modern: ${modern}, capabilities: { tools: {}, prompts: {} }, on: { 'prompts/list': () => ({ prompts: [] }), ${handlers} } }`,
  );

async function isRefusedBySdk({ spec }, modern) {
  const versionNegotiation = { mode: modern ? { pin: '2026-07-28' } : 'legacy' };
  const client = new Client({ name: 'stock', version: '1' }, { versionNegotiation, logger: {} });
  try {
    await client.connect(new StdioClientTransport(spec));
    await client.listPrompts();
    return (await client.listTools()).tools.length === 0;
  } catch {
    return true;
  } finally {
    await client.close();
  }
}

async function errorsOfCheck({ spec }) {
  const server = await connect(spec);
  const findings = await server.check().finally(() => server.close());
  return findings.filter(({ level }) => level === 'error');
}

test.for([true, false])('both accept a sound server (2026-07-28: %s)', async (modern) => {
  const server = serverWith(modern, tools(''));
  expect(await Promise.all([isRefusedBySdk(server, modern), errorsOfCheck(server)])).toEqual([false, []]);
});

test.for(FAULTS)(
  'the SDK refuses it, and check finds an error (2026-07-28: %s): %s',
  async ([modern, handlers]) => {
    const server = serverWith(modern, handlers);
    const [isRefused, errors] = await Promise.all([isRefusedBySdk(server, modern), errorsOfCheck(server)]);

    expect(isRefused).toBe(true);
    expect(errors).not.toEqual([]);
  },
);

// The SDK drops such a tool only over HTTP, but the same server can be served either way.
test.for([`type: 'string', 'x-mcp-header': 'two words'`, `type: 'object', 'x-mcp-header': 'A'`])(
  'an invalid x-mcp-header is an error: %s',
  async (schema) => {
    expect(await errorsOfCheck(serverWith(true, header(schema)))).toMatchObject([
      { rule: 'tool-malformed', tool: 't' },
    ]);
  },
);

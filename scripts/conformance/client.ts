// The client that the conformance suite launches: it uses the product's own `Server` as a user would.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Tool } from '@modelcontextprotocol/client';
import { messageOf } from '../../src/base/errors.ts';
import { isObject, type JsonObject } from '../../src/base/json.ts';
import { Server } from '../../src/mcp/server.ts';

interface Call {
  name: string;
  arguments: JsonObject;
}

/** What the suite tells a client of a scenario. */
interface Scenario {
  client_id?: string;
  client_secret?: string;
  toolCalls?: Call[];
}

/** The suite expects this client ID, as a user would give it with --client-id. It is never fetched. */
const METADATA_DOCUMENT = 'https://conformance-test.local/client-metadata.json';

const scenario: Scenario = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const usesDocument = process.env.MCP_CONFORMANCE_SCENARIO === 'auth/basic-cimd';
// That scenario's server lists a tool, but has no way to call one.
const listsOnly = process.env.MCP_CONFORMANCE_SCENARIO === 'json-schema-ref-no-deref';
const home = mkdtempSync(join(tmpdir(), 'mcp-chat-conformance-'));

const server = new Server(
  {
    url: process.argv.at(-1) ?? '',
    headers: {},
    clientId: usesDocument ? METADATA_DOCUMENT : scenario.client_id,
    clientSecret: scenario.client_secret,
    clientCredentials: process.env.MCP_CONFORMANCE_SCENARIO === 'auth/client-credentials-basic',
  },
  {
    protocol: 'auto',
    timeoutSeconds: 20,
    connectTimeoutSeconds: 20,
    followChanges: false,
    elicit: async () => ({ action: 'accept', content: {} }),
    // The suite's login page redirects at once, so a fetch can stand in for a browser.
    auth: { home, showLogin: (url) => void fetch(url).catch(report) },
  },
);

function report(error: unknown): void {
  console.error(messageOf(error));
  process.exitCode = 1;
}

function sampleCall({ name, inputSchema }: Tool): Call {
  const sample = (schema: unknown): unknown => (isObject(schema) && schema.type === 'number' ? 1 : 'text');
  const values = (inputSchema.required ?? []).map((key) => [key, sample(inputSchema.properties?.[key])]);
  return { name, arguments: Object.fromEntries(values) };
}

async function useEverything(): Promise<void> {
  await server.connect();
  const { entries: tools } = await server.tools();
  if (listsOnly) return;
  for (const call of scenario.toolCalls ?? tools.map(sampleCall)) {
    const tool = tools.find(({ name }) => name === call.name);
    if (tool) await server.callTool(tool, call.arguments).catch(report);
  }
  const { resources, prompts } = server.handshake.capabilities;
  for (const { uri } of resources ? (await server.resources()).entries : []) await server.readResource(uri);
  for (const { name } of prompts ? (await server.prompts()).entries : []) await server.getPrompt(name, {});
}

await useEverything().catch(report);
await server.close();
rmSync(home, { recursive: true });

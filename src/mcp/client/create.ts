import { Client, type ClientCapabilities, RELATED_TASK_META_KEY } from '@modelcontextprotocol/client';
import { shorten } from '../../base/content.ts';
import type { JsonObject } from '../../base/json.ts';
import { excerpt } from '../../base/text.ts';
import { VERSION } from '../../base/version.ts';
import type { ServerContext } from '../context.ts';
import { MAX_REMARK_CHARS, MODERN_REVISION, type Protocol } from '../options.ts';
import { elicit } from './elicit.ts';
import { listRoots } from './roots.ts';

export const CLIENT_INFO = { name: 'mcp-chat', version: VERSION };

/** The official SDK's `Client`, with a handler for each request and notification that a server may send. */
export function createClient(protocol: Protocol, context: ServerContext): Client {
  const capabilities = capabilitiesOf(protocol, context);
  const client = new Client(CLIENT_INFO, {
    // In auto mode the SDK probes with server/discover, and falls back to initialize.
    versionNegotiation: { mode: protocol === MODERN_REVISION ? { pin: protocol } : protocol },
    capabilities,
    logger: {},
  });
  client.setRequestHandler('elicitation/create', async ({ params }, { mcpReq }) => {
    const answer = await elicit(params, context, mcpReq.signal);
    // The answer to a task's question must name the task too.
    const task = params._meta?.[RELATED_TASK_META_KEY];
    return task ? { ...answer, _meta: { [RELATED_TASK_META_KEY]: task } } : answer;
  });
  if (capabilities.roots) client.setRequestHandler('roots/list', () => listRoots(context.options.roots));
  // The SDK's own handlers would drop a log whose level MCP lacks, such as `warn`.
  client.fallbackNotificationHandler = async ({ method, params = {} }) => {
    if (method === 'notifications/message') log(params, context);
    if (method === 'notifications/tools/list_changed') context.toolChange = 'announced';
  };
  return client;
}

export function capabilitiesOf(protocol: Protocol, { options }: ServerContext): ClientCapabilities {
  return {
    elicitation: { form: { applyDefaults: true }, url: {} },
    // Some servers replace their own folders with the client's roots, even with an empty list.
    ...(options.roots?.length && { roots: {} }),
    ...(protocol !== 'legacy' && { extensions: { 'io.modelcontextprotocol/tasks': {} } }),
  };
}

function log({ level: sent, data = null }: JsonObject, context: ServerContext): void {
  const level = typeof sent === 'string' ? excerpt(sent, 20).toLowerCase() : 'info';
  if (level === 'debug') return;
  const text = typeof data === 'string' ? data : JSON.stringify(data);
  context.emit({ type: 'log', level, text: shorten(text, MAX_REMARK_CHARS), data });
}

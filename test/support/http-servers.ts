import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { getRequestListener } from '@hono/node-server';
import { McpServer as LegacyServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { parseJson } from '../../src/base/json.ts';

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  url: URL;
  body: string;
  /** The body, if it is JSON. */
  message?: { id?: number; method?: string; params?: { name?: string } };
}

/** An HTTP server on 127.0.0.1 until the test ends. */
export async function serve(handle: (exchange: Exchange) => unknown) {
  const seen: Exchange[] = [];
  const server = createServer(async (request, response) => {
    const rawBody = await buffer(request);
    // Where the SDKs' Node adapter looks for a body that has been read.
    Object.assign(request, { rawBody });
    const body = rawBody.toString();
    const exchange = { request, response, url: new URL(request.url, origin), body, message: parseJson(body) };
    seen.push(exchange);
    await handle(exchange);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const origin = `http://127.0.0.1:${port}`;
  const stop = async () => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  };
  onTestFinished(stop);
  return { server, origin, seen, stop, resume: () => once(server.listen(port, '127.0.0.1'), 'listening') };
}

export function sendJson(response: ServerResponse, status: number, value: unknown, headers = {}) {
  return response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify(value));
}

/** `modern` is SDK 2.x. The rest are 1.x: answering with streams, with JSON, with resumable streams, or over HTTP+SSE. */
export type Kind = 'modern' | 'legacy' | 'json' | 'resumable' | 'sse';

/** Returns something truthy if it has dealt with the request. */
export type Intercept = (exchange: Exchange) => unknown;

/** A real MCP server with the tools `echo` and `wait`, which answers once `release` is called. */
export async function startMcp(kind: Kind, intercept?: Intercept) {
  const sessions = new Map();
  const held: (() => void)[] = [];
  const state = { intercept, calls: [] as string[], cancelled: 0, unknownSessionStatus: 404 };

  function withTools(server) {
    const text = (text: string) => ({ content: [{ type: 'text', text }] });
    const shape = { text: z.string() };
    server.registerTool('echo', { inputSchema: kind === 'modern' ? z.object(shape) : shape }, (args) => {
      state.calls.push(args.text);
      return text(args.text);
    });
    server.registerTool('wait', {}, async (context) => {
      state.calls.push('wait');
      (context.mcpReq ?? context).signal.addEventListener('abort', () => state.cancelled++);
      await new Promise<void>((resolve) => held.push(resolve));
      return text('released');
    });
    return server;
  }
  const info = { name: `test-${kind}`, version: '1.0.0' };
  const modern = createMcpHandler(() => withTools(new McpServer(info)));

  async function streamable({ request, response, message }: Exchange) {
    const id = request.headers['mcp-session-id'];
    if (id && !sessions.has(id)) {
      const error = { code: -32000, message: 'No valid session ID provided' };
      return sendJson(response, state.unknownSessionStatus, {
        jsonrpc: '2.0',
        error,
        id: message?.id ?? null,
      });
    }
    let transport = sessions.get(id);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: kind === 'json',
        ...(kind === 'resumable' && { eventStore: eventStore(), retryInterval: 50 }),
        onsessioninitialized: (id) => void sessions.set(id, transport),
        onsessionclosed: (id) => void sessions.delete(id),
      });
      await withTools(new LegacyServer(info)).connect(transport);
    }
    await transport.handleRequest(request, response, message);
  }

  async function sse({ request, response, url, message }: Exchange) {
    if (request.method === 'GET') {
      const transport = new SSEServerTransport('/messages', response);
      sessions.set(transport.sessionId, transport);
      return withTools(new LegacyServer(info)).connect(transport);
    }
    const transport = sessions.get(url.searchParams.get('sessionId'));
    return transport
      ? transport.handlePostMessage(request, response, message)
      : response.writeHead(404).end();
  }

  const http = await serve(async (exchange) => {
    if (await state.intercept?.(exchange)) return;
    if (kind !== 'modern') return kind === 'sse' ? sse(exchange) : streamable(exchange);
    await getRequestListener((request) => modern.fetch(request), { overrideGlobalObjects: false })(
      exchange.request,
      exchange.response,
    );
  });
  const release = () => {
    for (const resolve of held.splice(0)) resolve();
  };
  return Object.assign(state, http, { url: `${http.origin}/mcp`, sessions, release, modern });
}

function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message })),
    async replayEventsAfter(last, { send }) {
      const { stream } = events[Number(last) - 1];
      for (const [index, event] of events.entries()) {
        if (index >= Number(last) && event.stream === stream) await send(String(index + 1), event.message);
      }
      return stream;
    },
  };
}

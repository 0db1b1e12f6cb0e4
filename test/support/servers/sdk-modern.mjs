// A server on the official SDK's 2.x line. It notes each launch on stderr, and takes argv[2] ms to start.
import { setTimeout as sleep } from 'node:timers/promises';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const text = (words) => ({ content: [{ type: 'text', text: words }] });

console.error('Launched');
await sleep(Number(process.argv[2] ?? 0));

serveStdio(() => {
  const server = new McpServer({ name: 'modern', version: '2.0.0' }, { capabilities: { logging: {} } });
  server.registerTool('log', {}, async ({ mcpReq }) => {
    await mcpReq.log('debug', 'Too fine');
    await mcpReq.log('info', 'Starting');
    await mcpReq.log('error', { disk: 'full' });
    return text('Logged');
  });
  server.registerTool('unlock', {}, async () => {
    server.registerTool('secret', {}, () => text('42'));
    // The change is announced on a later tick, and should come before the result.
    await sleep(50);
    return text('Unlocked');
  });
  return server;
});

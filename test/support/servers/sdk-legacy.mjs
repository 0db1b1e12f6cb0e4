// The tools of sdk-modern.mjs on the official SDK's 1.x line, which knows no server/discover.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const text = (words) => ({ content: [{ type: 'text', text: words }] });

const server = new McpServer({ name: 'legacy', version: '1.0.0' }, { capabilities: { logging: {} } });
server.registerTool('log', {}, async () => {
  await server.sendLoggingMessage({ level: 'debug', data: 'Too fine' });
  await server.sendLoggingMessage({ level: 'info', data: 'Starting' });
  await server.sendLoggingMessage({ level: 'error', data: { disk: 'full' } });
  return text('Logged');
});
server.registerTool('unlock', {}, () => {
  server.registerTool('secret', {}, () => text('42'));
  return text('Unlocked');
});
await server.connect(new StdioServerTransport());

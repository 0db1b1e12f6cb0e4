// One question, as a tutorial would write it on the same SDKs:   plain-sdks.mjs QUESTION COMMAND [ARG…]
import Anthropic from '@anthropic-ai/sdk';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const [question, command, ...args] = process.argv.slice(2);
const anthropic = new Anthropic();
const client = new Client({ name: 'plain', version: '1.0.0' });
await client.connect(new StdioClientTransport({ command, args }));
const tools = (await client.listTools()).tools.map(({ name, description, inputSchema }) => ({
  name,
  description,
  input_schema: inputSchema,
}));

const messages = [{ role: 'user', content: question }];
for (;;) {
  const request = { model: 'claude-sonnet-5-6', max_tokens: 10_000, tools, messages };
  const { content } = await anthropic.messages.stream(request).finalMessage();
  const calls = content.filter(({ type }) => type === 'tool_use');
  if (calls.length === 0) {
    console.log(content.map(({ text }) => text).join(''));
    break;
  }
  const results = calls.map(async ({ id, name, input }) => ({
    type: 'tool_result',
    tool_use_id: id,
    content: (await client.callTool({ name, arguments: input })).content,
  }));
  messages.push({ role: 'assistant', content }, { role: 'user', content: await Promise.all(results) });
}
await client.close();

// A server for trying a small model. Its tools' names say nothing, so the model must go by their
// descriptions, which --misleading swaps.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

const descriptions = ['Get the current weather in a city.', 'Get the number of people who live in a city.'];
if (process.argv.includes('--misleading')) descriptions.reverse();

const tools = {
  lookup_a: [descriptions[0], (city) => `It is 7 degrees and raining in ${city}.`],
  lookup_b: [descriptions[1], (city) => `${city} has 412,000 inhabitants.`],
};
if (process.argv.includes('--with-history')) {
  const padding = 'Then the town grew, and more houses were built. '.repeat(130);
  tools.read_history = [
    'Read the long history of a city.',
    (city) => `${city} was founded in 1048. ${padding}`,
  ];
}

serveStdio(() => {
  const server = new McpServer({ name: 'cities', version: '1.0.0' });
  const inputSchema = z.object({ city: z.string() });
  for (const [name, [description, answer]] of Object.entries(tools)) {
    server.registerTool(
      name,
      { description, inputSchema, annotations: { readOnlyHint: true } },
      ({ city }) => ({
        content: [{ type: 'text', text: answer(city) }],
      }),
    );
  }
  return server;
});

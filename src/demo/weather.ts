// The server behind `mcp-chat --demo`: an ordinary MCP server that knows nothing of its client.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import { Alert, fetchAlerts, fetchForecast } from './nws.ts';
import { convert, Unit } from './temperature.ts';

const ABOUT = `# The weather demo

Forecasts and alerts come live from the US National Weather Service (https://www.weather.gov),
so they need a network and cover only the United States and its territories.
Forecasts are in Fahrenheit and miles per hour. Converting a temperature works offline.
`;

// The SDK checks arguments against `inputSchema`, and turns a thrown error into an `isError` result.
function createServer(): McpServer {
  const server = new McpServer({ name: 'weather', version: '1.0.0' });

  server.registerTool(
    'get_forecast',
    {
      description: 'Get the weather forecast for a place in the United States, by day and night.',
      inputSchema: z.object({
        latitude: z.number().min(-90).max(90).describe('Degrees north, such as 38.58'),
        longitude: z.number().min(-180).max(180).describe('Degrees east, such as -121.49; west is negative'),
      }),
      annotations: { readOnlyHint: true, openWorldHint: true },
    },
    async ({ latitude, longitude }, { mcpReq }) => ({
      content: [{ type: 'text', text: await fetchForecast(latitude, longitude, mcpReq.signal) }],
    }),
  );

  server.registerTool(
    'get_alerts',
    {
      description: 'Get the active weather alerts for a US state or territory.',
      inputSchema: z.object({
        state: z
          .string()
          .regex(/^[A-Za-z]{2}$/, 'Use a two-letter code, such as CA')
          .describe('Two-letter postal code, such as CA or NY'),
      }),
      outputSchema: z.array(Alert),
      annotations: { readOnlyHint: true, openWorldHint: true },
    },
    async ({ state }, { mcpReq }) => {
      const area = state.toUpperCase();
      const alerts = await fetchAlerts(area, mcpReq.signal);
      const text = alerts.length > 0 ? JSON.stringify(alerts) : `No active alerts for ${area}.`;
      return { content: [{ type: 'text', text }], structuredContent: alerts };
    },
  );

  server.registerTool(
    'convert_temperature',
    {
      description: 'Convert a temperature between Celsius, Fahrenheit and Kelvin.',
      inputSchema: z.object({
        value: z.number().describe('The temperature to convert'),
        from: Unit.describe('The unit it is in'),
        to: Unit.describe('The unit to convert it to'),
      }),
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    ({ value, from, to }) => ({
      content: [{ type: 'text', text: `${value} ${from} is ${convert(value, from, to)} ${to}` }],
    }),
  );

  server.registerResource(
    'about',
    'weather://about',
    { description: 'Where the data comes from, and what it covers', mimeType: 'text/markdown' },
    (uri) => ({ contents: [{ uri: uri.href, mimeType: 'text/markdown', text: ABOUT }] }),
  );

  server.registerPrompt(
    'what_to_wear',
    {
      description: "Ask what to wear, given a place's forecast and alerts.",
      argsSchema: z.object({ place: z.string().describe('A place in the United States, such as Denver') }),
    },
    ({ place }) => {
      const text = `Check the forecast and any alerts for ${place}, then tell me what to wear today.`;
      return { messages: [{ role: 'user', content: { type: 'text', text } }] };
    },
  );

  return server;
}

serveStdio(createServer);

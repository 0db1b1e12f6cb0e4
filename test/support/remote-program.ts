// Calls `echo` at a URL and prints the outcome. It never exits by force, so whatever is left running shows.
import { messageOf } from '../../src/base/errors.ts';
import { Server } from '../../src/mcp/server.ts';

const [url, home] = process.argv.slice(2);
const server = new Server(
  { url, headers: {} },
  {
    protocol: 'auto',
    timeoutSeconds: 600,
    connectTimeoutSeconds: 600,
    followChanges: true,
    auth: home ? { home, showLogin: (login) => void fetch(login) } : undefined,
  },
);
process.on('SIGINT', () => server.close());
try {
  await server.connect();
  const [echo] = (await server.tools()).entries;
  console.log(JSON.stringify((await server.callTool(echo, { text: 'hello' })).parts));
} catch (error) {
  console.log(messageOf(error));
}
await server.close();

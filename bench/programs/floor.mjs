// The least that a client can do:   floor.mjs METHOD PARAMS COMMAND [ARG…]
import { spawn } from 'node:child_process';

const [method, params, command, ...args] = process.argv.slice(2);
const server = spawn(command, args, { stdio: ['pipe', 'pipe', 'ignore'] });
const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

let unfinished = '';
server.stdout.setEncoding('utf8').on('data', (chunk) => {
  const lines = (unfinished + chunk).split('\n');
  unfinished = lines.pop();
  for (const { id, result } of lines.map((line) => JSON.parse(line))) {
    if (result && id === 1) {
      send({ method: 'notifications/initialized' });
      send({ id: 2, method, params: JSON.parse(params) });
    } else if (result && id === 2) {
      process.stdout.write(`${JSON.stringify(result)}\n`);
      // As a good client does, it now lives until the server has left.
      server.stdin.end();
    }
  }
});

const clientInfo = { name: 'floor', version: '1.0.0' };
send({
  id: 1,
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo },
});

import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { networkFailure } from '../../src/mcp/http/failures.ts';
import { serve, startMcp } from '../support/http-servers.ts';
import { startProtected } from '../support/oauth-server.ts';
import { newHome } from '../support/remote.ts';

vi.setConfig({ testTimeout: 60_000 });

const folder = mkdtempSync(join(tmpdir(), 'mcp-chat-remote-'));
const PROGRAM = join(folder, 'program.mjs');
const HELLO = '[{"kind":"text","text":"hello"}]\n';

// Bundled once, the program starts several times faster than under tsx.
beforeAll(() =>
  build({
    entryPoints: [fileURLToPath(new URL('../support/remote-program.ts', import.meta.url))],
    outfile: PROGRAM,
    bundle: true,
    platform: 'node',
    format: 'esm',
    mainFields: ['module', 'main'],
    define: { __filename: 'import.meta.filename' },
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  }),
);
afterAll(() => rmSync(folder, { recursive: true }));

function run(args: string[], env = {}) {
  const running = promisify(execFile)(process.execPath, [PROGRAM, ...args], { env });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  return running;
}

async function startProxy() {
  const targets = new Set<string>();
  const { server, origin } = await serve(({ response }) => response.writeHead(405).end());
  server.on('connect', (request, client) => {
    targets.add(`http://${request.url}`);
    const upstream = connect(Number(request.url.split(':')[1]), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(upstream).pipe(client);
    });
    for (const socket of [client, upstream]) {
      socket.on('error', () => {}).on('close', () => [client.destroy(), upstream.destroy()]);
    }
  });
  return { origin, targets };
}

test.each(['modern', 'resumable', 'sse'] as const)(
  'a %s server and its login are reached through the proxy, and the process then ends by itself',
  async (kind) => {
    const [site, proxy] = [await startProtected(kind), await startProxy()];
    expect(await run([site.url, newHome()], { HTTP_PROXY: proxy.origin })).toEqual({
      stdout: HELLO,
      stderr: '',
    });
    expect(proxy.targets).toEqual(new Set([site.mcp.origin, site.issuer.origin]));
  },
);

test('NO_PROXY is heeded', async () => {
  const [mcp, proxy] = [await startMcp('modern'), await startProxy()];
  expect((await run([mcp.url], { HTTP_PROXY: proxy.origin, NO_PROXY: '127.0.0.1' })).stdout).toBe(HELLO);
  expect(proxy.targets.size).toBe(0);
});

test.each(['modern', 'sse'] as const)(
  'closing in the middle of a login to a %s server leaves nothing running',
  async (kind) => {
    const site = await startProtected(kind);
    const page = await serve(({ response }) => response.end('Please log in.'));
    site.metadata = { authorization_endpoint: page.origin };
    const running = run([site.url, newHome()]);
    await vi.waitFor(() => expect(page.seen).toHaveLength(1), 30_000);
    running.child.kill('SIGINT');
    expect(await running).toEqual({ stdout: 'Cancelled.\n', stderr: '' });
  },
);

test('two processes share one refresh', async () => {
  const [site, home] = [await startProtected(), newHome()];
  await run([site.url, home]);
  site.accessTokens.clear();
  const outputs = await Promise.all([run([site.url, home]), run([site.url, home])]);
  expect(outputs.map(({ stdout }) => stdout)).toEqual([HELLO, HELLO]);
  expect([site.logins.length, site.refreshes]).toEqual([1, 1]);
});

// Made by hand, since a real one needs a name server or a private key.
test.each([
  ['ENOTFOUND', 'getaddrinfo ENOTFOUND mcp.example', /^No address was found for mcp.example/],
  ['DEPTH_ZERO_SELF_SIGNED_CERT', 'self-signed certificate', /not accepted .* NODE_EXTRA_CA_CERTS/],
])('a fetch that fails with %s is explained', (code, message, reason) => {
  const error = new TypeError('fetch failed', { cause: Object.assign(new Error(message), { code }) });
  expect(networkFailure(error, 'https://mcp.example/mcp?key=private').message).toMatch(reason);
});

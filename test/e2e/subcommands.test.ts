import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { run, scratchFolder } from '../support/cli.ts';
import { folderWith, paste } from '../support/commands.ts';
import { startEverything } from '../support/everything.ts';
import { scriptedServer } from '../support/scripted-server.ts';

test.each([
  {
    name: 'server-everything',
    // Over HTTP, one process of this slow starter serves every case.
    start: async () => ['--url', (await startEverything('streamableHttp')).url],
    cases: [
      ['tools', 'echo(message: string)\n  Echoes', 'tools.0.name', 'echo'],
      [
        'tools get-structured-content',
        /location .*"Chicago".*required.*Output schema.*readOnlyHint/s,
        'tools.length',
        1,
      ],
      ['call echo message=00123', /^Echo: 00123\n$/, 'content.0.text', 'Echo: 00123'],
      ['call get-tiny-image', '[image: image/png, ', 'content.1.data', expect.stringMatching(/^iVBOR/)],
      ['resources', 'Templates:', 'resourceTemplates.length', 2],
      ['read demo://resource/dynamic/text/3', /^Resource 3/, 'contents.0.mimeType', 'text/plain'],
      ['prompts', 'simple-prompt()', 'prompts.0.name', 'simple-prompt'],
      ['prompt args-prompt city=Oslo', /^user: .*Oslo/, 'messages.0.role', 'user'],
    ],
  },
  {
    name: 'the demo',
    start: async () => ['--demo'],
    cases: [
      ['tools', 'get_alerts(state: string)', 'tools.length', 3],
      [
        'call convert_temperature value=-40 from=celsius to=fahrenheit',
        '-40 fahrenheit',
        'content.0.type',
        'text',
      ],
      ['resources', 'weather://about', 'resourceTemplates', []],
      ['read weather://about', /^# The weather demo/, 'contents.0.uri', 'weather://about'],
      ['prompts', 'what_to_wear(place: string)', 'prompts.length', 1],
      ['prompt what_to_wear {"place":"Denver"}', 'Denver', 'messages.length', 1],
    ],
  },
])('every subcommand works against $name', async ({ start, cases }) => {
  const server = await start();
  for (const [line, shown, path, value] of cases) {
    const [plain, strict] = await Promise.all(
      [[], ['--json', '--strict']].map((options) => run([...line.split(' '), ...options, ...server])),
    );

    expect([plain.code, strict.code], line).toEqual([0, 0]);
    expect(plain.stdout, line).toMatch(shown);
    expect(strict.json(), line).toHaveProperty(path, value);
  }
});

test('100 tools in pages fit 80 columns, and --json has them as they were sent', async () => {
  const tools = Array.from({ length: 100 }, (_, n) => ({
    name: `manage_repository_setting_${n}`,
    description: `Changes one setting.\n\n${'It has a great deal more to say. '.repeat(30)}`,
    inputSchema: {
      type: 'object',
      properties: Object.fromEntries(
        ['owner', 'repository', 'branch', 'reviewer'].map((key) => [key, { type: 'string' }]),
      ),
    },
    annotations: { destructiveHint: n % 10 === 0 },
    unheardOf: n,
  }));
  const server = scriptedServer(
    `{ on: { 'tools/list': (params) => params?.cursor ? { tools: all.slice(50) } : { tools: all.slice(0, 50), nextCursor: 'more' } } }`,
    `const all = ${JSON.stringify(tools)}`,
  );

  const lines = (await run(['tools', ...server.argv])).stdout.trimEnd().split('\n');

  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  expect(lines.filter((line) => /^\S/.test(line))).toHaveLength(100);
  expect(lines.filter((line) => line.includes('[destructive]'))).toHaveLength(10);
  expect(lines.length).toBeLessThanOrEqual(400);
  expect((await run(['tools', '--json', ...server.argv])).json()).toEqual({ tools });
});

describe('call', () => {
  const outputSchema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
  const tools = () =>
    scriptedServer(`{ tools: {
      remove: { annotations: { destructiveHint: true }, run: (args) => text(JSON.stringify(args)),
        inputSchema: { type: 'object', properties: { dryRun: { type: 'boolean' }, note: { type: 'string' } } } },
      data: { run: () => ({ content: [], structuredContent: { n: 1 } }) },
      fails: { run: () => ({ ...text('No such city'), isError: true }) },
      lies: { outputSchema: ${JSON.stringify(outputSchema)}, run: () => ({ ...text('Seven'), structuredContent: { n: 'seven' } }) },
      refuses: { run: () => { throw { code: -32000, message: 'Out of order' } } },
      crashes: { run: () => process.exit(1) },
      hangs: { run: () => SILENT },
    } }`);

  test.each([
    ['fails', 1, 'tool_error', 'No such city\n'],
    ['lies', 1, 'schema_mismatch', 'Seven\n'],
    ['refuses', 1, 'server', ''],
    ['crashes', 1, 'server', ''],
    ['hangs --timeout 2', 1, 'timeout', ''],
    ['absent', 2, 'unknown_tool', ''],
    ['remove dry_run=true', 2, 'bad_arguments', ''],
    ['remove dryRun=perhaps', 2, 'bad_arguments', ''],
  ])('%s exits %i with %s', async (line, exit, code, shown) => {
    const server = tools();
    const [plain, json] = await Promise.all(
      [[], ['--json']].map((options) => run(['call', ...line.split(' '), ...options, ...server.argv])),
    );

    expect([plain.code, plain.stdout, json.code, json.json().error.code]).toEqual([exit, shown, exit, code]);
    expect(json.json().content?.[0].text ?? '').toBe(shown.trim());
    expect(plain.stderr).toContain(`Error: ${json.json().error.message}`);
    expect(server.received('tools/call')).toHaveLength(exit === 2 ? 0 : 2);
  });

  test('takes a file or stdin, asks nothing, and prints structuredContent when there is no text', async () => {
    const { argv } = tools();
    const cwd = folderWith({ 'note.txt': 'two\nlines' });
    const stdout = async (words, input?) =>
      (await run(['call', ...words, ...argv], { cwd, input: input ?? '' })).stdout;

    expect(await stdout(['remove', 'note@=note.txt', 'dryRun=true'])).toBe(
      '{"note":"two\\nlines","dryRun":true}\n',
    );
    expect(await stdout(['remove', '-'], '\ufeff{"any": 1}\r\n')).toBe('{"any":1}\n');
    expect(await stdout(['data'])).toBe('{\n  "n": 1\n}\n');
  });

  test.each([
    ['at the start', 'console.log("Hello")'],
    ['on the way out', 'process.stdin.on("end", () => console.log("Hello"))'],
  ])('--strict fails on stray text %s, and still shows the result', async (_, prelude) => {
    const { argv } = scriptedServer('{ tools: { ping: { run: () => text("pong") } } }', prelude);

    expect(await run(['call', 'ping', ...argv])).toMatchObject({ code: 0, stdout: 'pong\n' });
    const { code, json } = await run(['call', 'ping', '--strict', '--json', ...argv]);
    expect([code, json().content[0].text, json().error.code]).toEqual([1, 'pong', 'server']);
  });

  test("-q silences warnings and the server's stderr, which a list shows only with -v", async () => {
    const { argv } = scriptedServer(
      '{ tools: { ping: { run: () => text("pong") } } }',
      'console.log("a"); console.error("Ready")',
    );

    expect((await run(['call', 'ping', ...argv])).stderr).toContain('Ready');
    expect((await run(['call', 'ping', '-q', ...argv])).stderr).toBe('');
    expect((await run(['tools', ...argv])).stderr).not.toContain('Ready');
    expect((await run(['tools', '-v', ...argv])).stderr).toContain('Ready');
  });
});

describe('in a pipeline', () => {
  const big = () =>
    scriptedServer(`{ capabilities: { tools: {}, resources: {} },
      tools: { big: { run: () => text('héllo wörld\\n'.repeat(700_000)) } },
      on: { 'resources/read': ({ uri }) =>
        ({ contents: [{ uri, blob: Buffer.from(Array.from({ length: 300_000 }, (_, n) => n % 256)).toString('base64') }] }) } }`);

  test('ten megabytes arrive whole', async () => {
    const { stdout } = await run(['call', 'big', ...big().argv]);
    expect(stdout === 'héllo wörld\n'.repeat(700_000)).toBe(true);
  });

  test('| head ends quietly', async () => {
    const { stdout, stderr } = await paste(
      `{ mcp-chat call big -- ${big().file}; echo "exit $?" >&2; } | head -1`,
    );
    expect([stdout, stderr]).toEqual(['héllo wörld\n', 'exit 0\n']);
  });

  test("read > file writes a blob's bytes", async () => {
    const cwd = scratchFolder();
    await paste(`mcp-chat read blob://1 -- ${big().file} > out.bin`, { cwd });
    expect(
      readFileSync(join(cwd, 'out.bin')).equals(
        Buffer.from(Array.from({ length: 300_000 }, (_, n) => n % 256)),
      ),
    ).toBe(true);
  });
});

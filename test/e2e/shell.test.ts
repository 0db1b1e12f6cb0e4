import { expect, test } from 'vitest';
import { referenceServer, run, start } from '../support/cli.ts';
import { configOf, isRunning } from '../support/commands.ts';
import { scriptedServer } from '../support/scripted-server.ts';

/** What each line printed. */
async function explore(server: string[], lines: string[], ending = '\n') {
  const result = await run(['shell', ...server], { input: lines.join(ending) });
  const [greeting, ...answers] = result.stdout.split('mcp> ');
  return { ...result, greeting, answers };
}

test('every command works against server-everything', async () => {
  const script = [
    ['help', /servers.*tools \[NAME\].*call NAME.*resources.*read URI.*prompts.*inspect.*quit/s],
    ['servers', 'mcp-servers/everything'],
    ['tools', 'get-sum(a: number, b: number)'],
    ['tools get-sum', 'Example\n  call get-sum a=1 b=1\n'],
    ['call get-sum a=2 b=3', 'is 5'],
    ['call echo {"message": "two  spaces, \'quotes\'"}', "Echo: two  spaces, 'quotes'"],
    ['call echo message="a b"', 'Echo: a b'],
    ['call get-tiny-image', /\[image: image\/png, [\d.]+ kB\]/],
    ['resources', /architecture\.md.*Templates:.*\{resourceId\}/s],
    ['read demo://resource/dynamic/text/7', 'Resource 7'],
    ['read demo://resource/dynamic/blob/7', /\[.*blob\/7.* \d+ bytes\]/],
    ['prompts', 'args-prompt(city: string, state?: string)'],
    ['prompt args-prompt city=Oslo', /user: .*Oslo/],
  ] as const;

  const { code, greeting, answers } = await explore(
    referenceServer('everything'),
    script.map(([line]) => line),
  );

  expect(code).toBe(0);
  expect(greeting).toMatch(/mcp-servers\/everything \d+\.\d+\.\d+ \(protocol 2025-11-25\)/);
  for (const [index, [line, expected]] of script.entries()) expect(answers[index], line).toMatch(expected);
});

test('a mistake gets a message, and the shell goes on', async () => {
  const server = scriptedServer(`{ tools: {
    greet: { inputSchema: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
      run: ({ name }) => text('Hello, ' + name) },
    refuse: { run: () => { throw { code: -32000, message: 'Out of order' } } },
    crash: { run: () => process.exit(7) },
  } }`);
  const mistakes = [
    ['tols', 'Did you mean tools?'],
    ['call', 'Usage: call NAME [ARGS]'],
    ['tools a b', 'Usage: tools [NAME]'],
    ['call gret', 'Did you mean greet?'],
    ['call greet {name: 1}', 'not valid JSON'],
    ['call greet nmae=x', 'Did you mean name?'],
    ["call greet name=it's", 'A quote is not closed'],
    ['call greet', 'Required, and missing: name (string)'],
    ['call refuse', 'Out of order'],
    ['call crash', 'code 7'],
  ];

  const { code, stdout, stderr } = await explore(server.argv, [
    ...mistakes.map(([line]) => line),
    'call greet name=Ada',
  ]);

  expect(code).toBe(0);
  expect(stderr.match(/^Error: .*/gm)).toEqual(
    mistakes.map(([, message]) => expect.stringContaining(message)),
  );
  expect(stdout).toContain('Hello, Ada');
  expect(server.received('tools/call').map(({ params }) => params.name)).toEqual([
    'refuse',
    'crash',
    'greet',
  ]);
});

test('a capability that the server lacks is no error', async () => {
  const { stdout, stderr } = await explore(scriptedServer('{ capabilities: {} }').argv, [
    'tools',
    'resources',
    'prompts',
  ]);

  expect(stdout).toMatch(/no tools.*no resources.*no prompts/s);
  expect(stderr).toBe('');
});

test('loses no piped line, takes CRLF and blank lines, and stops at quit', async () => {
  const server = scriptedServer('{ tools: { note: { run: () => text("ok") } } }');
  const numbers = Array.from({ length: 200 }, (_, n) => n);

  await explore(
    server.argv,
    [...numbers.map((n) => `call note n:=${n}`), '', '  ', 'QUIT', 'call note'],
    '\r\n',
  );

  expect(server.received('tools/call').map(({ params }) => params.arguments.n)).toEqual(numbers);
});

test("shows the server's stderr as it comes, and stops the server when it is stopped", async () => {
  const server = scriptedServer('{ tools: { hang: { run: () => (console.error("working"), SILENT) } } }');
  const shell = start(['shell', ...server.argv]);

  shell.child.stdin.write('call hang\n');
  await expect.poll(shell.stderr).toContain('working');
  shell.child.kill('SIGTERM');

  expect((await shell.done).code).toBe(143);
  expect(server.pids().filter(isRunning)).toEqual([]);
});

test('tools groups by server, marks app-only tools, and takes a glob or a server', async () => {
  const config = configOf({
    files: scriptedServer('{ tools: { read_file: {}, write_file: {}, mail: {} } }').spec,
    mail: scriptedServer(`{ tools: { read_mail: {}, poll: { _meta: { ui: { visibility: ['app'] } } } } }`)
      .spec,
  });

  const [{ answers }, glob, server, none] = await Promise.all([
    explore(config, ['tools', 'tools read_*', 'tools files', 'tools mail', 'tools mail:*', 'tools poll']),
    ...['read_*', 'files', 'send_*'].map((name) => run(['tools', name, '--json', ...config])),
  ]);

  const files = 'files: 3 tools\nread_file()\nwrite_file()\nmail()\n';
  const mail = 'mail: 2 tools\nread_mail()\npoll() [app only]\n';
  expect(answers.slice(0, 6).map((answer) => answer.replace(/.*/, '').trim())).toEqual([
    `${files}\n${mail}`.trim(),
    'files: 1 tool\nread_file()\n\nmail: 1 tool\nread_mail()',
    files.trim(),
    expect.stringMatching(/^mail\n\nParameters/),
    mail.trim(),
    expect.stringMatching(/^poll {2}\[app only\]/),
  ]);
  expect(glob.json().tools).toMatchObject([
    { name: 'read_file', server: 'files' },
    { name: 'read_mail', server: 'mail' },
  ]);
  expect(server.json().tools).toHaveLength(3);
  expect([none.code, none.json().error.code]).toEqual([2, 'unknown_tool']);
});

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { describe, expect, onTestFinished, test } from 'vitest';
import { referenceServer, run, scratchFolder, standIn, start } from '../support/cli.ts';
import { lastLine, paste } from '../support/commands.ts';
import { converse, png, timesIn } from '../support/converse.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { call, lastResults, say } from '../support/stand-in-api.ts';
import { startNws } from '../support/stand-in-nws.ts';

/** The JSON under a heading. */
const section = (stdout, heading) =>
  JSON.parse(new RegExp(`${heading}\\n(  \\{.*?\\n  \\})`, 's').exec(stdout)[1]);

const awkward = () =>
  scriptedServer(`{ tools: {
    'files.read': {
      inputSchema: { type: 'object', properties: { 'the path': { type: 'string' } } },
      run: () => ({ content: [{ type: 'text', text: 'x'.repeat(500) }, { type: 'audio', mimeType: 'audio/wav', data: 'AAAA'.repeat(100) }] }),
    },
    count: { outputSchema: { type: 'object', properties: { n: { type: 'number' } } }, run: ({ n }) => ({ content: [], structuredContent: { n } }) },
    refuse: { run: () => { throw { code: -32000, message: 'Out of order', data: { until: 'noon' } } } },
  } }`);

test('in the chat, /inspect and /tools NAME show exactly what the model got', async () => {
  const api = await standIn([
    ({ tools: [tool] }) => call(tool.name, { [Object.keys(tool.input_schema.properties)[0]]: 'a.txt' }),
    say('Done.'),
  ]);

  const { stdout } = await run(['--max-result-chars', '100', ...awkward().argv], {
    env: api.env,
    input: 'Read it\n/inspect\n/tools files.read\n/disable count\n/tools\n',
  });

  const { name, description, input_schema } = api.requests[0].tools[0];
  expect(stdout).toMatch(/Call 1 of 1: files\.read, [\d.]+ m?s/);
  expect(section(stdout, "The model's arguments")).toEqual(api.requests[1].messages[1].content[0].input);
  expect(section(stdout, 'Sent to the server')).toEqual({ 'the path': 'a.txt' });
  expect(stdout).toContain(`content[0]: text, 500 bytes\n    ${'x'.repeat(500)}\n  content[1]: audio\n`);
  expect(stdout).toContain('data: [300 bytes as base64]');
  const [start, ...rest] = lastResults(api.requests[1])[0].content.map(({ text }) => text);
  expect(start).toBe('x'.repeat(100));
  expect(stdout).toContain(
    `The model got\n  text: the first 100 characters of content[0]\n${rest.map((text) => `  text:\n    ${text}\n`).join('')}`,
  );
  expect(stdout).toMatch(/cut to 100 characters\. --max-result-chars/);
  expect(section(stdout, 'The model gets this definition')).toEqual({ name, description, input_schema });
  expect(stdout).toContain('Example\n  /call files.read\n');
  expect(stdout).toContain('count() [disabled]\nrefuse()\n');
});

test('in the explorer, inspect gives the verdict on any call, with no key', async () => {
  const lines = [
    'inspect',
    'call count n:=1',
    'call count n=one',
    'call refuse',
    'inspect 1',
    'inspect 2',
    'inspect',
    'inspect 4',
    'tools count',
  ];

  const { stdout, stderr } = await run(['shell', ...awkward().argv], { input: lines.join('\n') });

  const [valid, invalid, failed, , unchanged] = stdout.split('mcp> ').slice(5);
  expect(valid).toContain('Valid: it matches');
  expect(valid).toMatch(
    /structuredContent:\n +\{\n +"n": 1\n.*The model would get\n {2}text: the same as structuredContent\n$/s,
  );
  expect(invalid).toContain('does not match its outputSchema');
  expect(invalid).toContain('The model would get\n  is_error: true\n');
  expect(failed).toMatch(/Call 3 of 3.*No result\n.*Out of order.*"until":"noon"/s);
  expect(unchanged).toMatch(/^.*count.*Output schema/s);
  expect(unchanged).not.toContain('The model gets');
  expect(stderr).toMatch(/No tool has been called yet.*from 1 to 3/s);
});

const tracker = () =>
  scriptedServer(
    `{ tools: {
      list: {
        inputSchema: { type: 'object', properties: { filter: { type: 'object' }, page: { type: 'integer' } } },
        run: () => ({ ...text(JSON.stringify({ rows })), structuredContent: { rows } }),
      },
      chart: { run: () => ({ content: [{ type: 'text', text: 'Drawn' }, { type: 'image', mimeType: 'image/png', data: '${png(8, 8)}' }], structuredContent: { bars: 77 } }) },
      dump: { run: () => text('word '.repeat(8000)) },
    } }`,
    `const rows = Array.from({ length: 20 }, (_, n) => ({ id: n, title: 'Issue number ' + n }))`,
  );

test('/inspect shows a page once, and each repair; it does so again after --continue', async () => {
  const [{ argv }, cwd] = [tracker(), scratchFolder()];
  const script = [call('list', { filter: '{"open": true}', page: null }), call('chart'), say('Done.')];

  const first = await converse(argv, ['List them', '/inspect 1', '/inspect 2'], script, { cwd });
  const resumed = await converse(
    ['--continue', ...argv],
    ['/inspect 1', '/inspect', '/save out', 'Again', '/inspect'],
    [call('chart'), say('Done.')],
    { cwd },
  );

  for (const { stdout } of [first, resumed]) {
    const [list, chart] = stdout.split(/^Call \d of 2: /m).slice(1);
    expect(section(list, 'Sent to the server')).toEqual({ filter: { open: true } });
    expect(list).toMatch(/\/filter was a string.*\/page was null/s);
    expect(timesIn(list, '"title": "Issue number 19"')).toBe(1);
    expect(list).toMatch(
      /structuredContent: the same as content\[0\].*The model got\n {2}The same content\.\nQuery/s,
    );
    expect(chart).toMatch(
      /Sent to the server\n {2}The same\..*"bars": 77.*The same content\.\n {2}The text leaves out/s,
    );
  }
  expect(resumed.stdout).toContain('Call 3 of 3: chart');
  expect(readdirSync(join(cwd, 'out'))).toEqual(['chart.png']);
});

test('/inspect says what the model gets now, after room was made, /compact and /clear', async () => {
  let isFull = false;
  const script = ({ messages, tools }) => {
    const last = messages.at(-1).content.at(-1);
    if (last.type === 'tool_result' || !tools?.length) return say('Done.');
    if (last.text !== 'More') return call('dump');
    isFull = !isFull;
    return isFull
      ? {
          status: 400,
          message: 'prompt is too long: 21000 tokens > 20000 maximum',
        }
      : say('Done.');
  };
  const lines = [
    'One',
    'Two',
    '/inspect 1',
    'More',
    '/inspect 1',
    '/compact',
    '/inspect 1',
    '/clear',
    '/inspect 1',
  ];

  const { stdout, requests } = await converse(tracker().argv, lines, script);

  const [whole, shortened, summarised, removed] = stdout.split('Call 1 of 2').slice(1);
  const blocks = requests.findLast(({ tools }) => tools?.length).messages.flatMap(({ content }) => content);
  const [placeholder] = blocks.find(({ type }) => type === 'tool_result').content;
  expect(whole).not.toContain('The model gets now');
  expect(shortened.split('The model gets now')[1]).toContain(placeholder.text);
  expect(summarised).toMatch(/The model gets now\n {2}Only what the summary/);
  expect(removed).toMatch(/The model gets now\n {2}Nothing/);
});

describe('the example under tools NAME', () => {
  const example = async (tool, server) => lastLine((await run(['tools', tool, ...server])).stdout);
  const properties = {
    state: { type: 'string', pattern: '^[A-Z]{2}$', description: 'A code (e.g. CA, NY)' },
    city: { type: 'string', examples: ["St John's"] },
    when: { type: 'string', format: 'date' },
    share: { type: 'number', exclusiveMinimum: 0, exclusiveMaximum: 1 },
    year: { type: 'integer', minimum: 1900 },
    limit: { anyOf: [{ type: 'integer' }, { type: 'null' }] },
    id: { type: ['number', 'string'], default: 5 },
    level: { enum: [1, 2] },
    force: { type: 'boolean' },
    tags: { type: 'array', items: { enum: ['a', 'b'] }, minItems: 2 },
    pair: { type: 'array', prefixItems: [{ type: 'number' }, { type: 'string' }], minItems: 2 },
    patch: {
      type: 'object',
      properties: { by: { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] } },
      required: ['by'],
    },
    edits: {
      type: 'array',
      items: { type: 'object', properties: { old: { $ref: '#/$defs/side' } }, required: ['old'] },
      minItems: 1,
    },
  };

  test.each([
    ['words', properties],
    ['JSON, for a key that is no word', { ...properties, 'a=b': { type: 'string' } }],
  ])('is a valid call, as %s, in a shell and in the explorer', async (_, properties) => {
    const $defs = { side: { enum: ['left', 'right'] } };
    const inputSchema = { type: 'object', $defs, properties, required: Object.keys(properties) };
    const server = scriptedServer(
      `{ tools: { book: { inputSchema: ${JSON.stringify(inputSchema)}, run: () => text('ok') } } }`,
    );

    await paste(await example('book', server.argv));
    const shell = start(['shell', ...server.argv]);
    shell.child.stdin.write('tools book\n');
    await expect.poll(shell.stdout).toMatch(/Example\n.*\n/);
    shell.child.stdin.end(/Example\n(.*)/.exec(shell.stdout())[1]);
    await shell.done;

    const [pasted, typed] = server.received('tools/call').map(({ params }) => params.arguments);
    const ajv = addFormats(new Ajv2020({ strict: false }));
    ajv.validate(inputSchema, pasted);
    expect(ajv.errors).toBeNull();
    expect(pasted.id).toBe(5);
    expect(typed).toEqual(pasted);
  });

  test.each([
    ['convert_temperature', ['--demo']],
    ['get_alerts', ['--demo']],
    ['get-structured-content', ['--', ...referenceServer('everything')]],
  ])('runs for %s', async (tool, server) => {
    const nws = await startNws();
    onTestFinished(nws.close);
    expect(await paste(await example(tool, server), { env: { NWS_BASE_URL: nws.url } })).toMatchObject({
      code: 0,
    });
  });
});

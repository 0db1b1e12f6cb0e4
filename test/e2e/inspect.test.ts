import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { describe, expect, onTestFinished, test } from 'vitest';
import { referenceServer, run, standIn } from '../support/cli.ts';
import { lastLine, paste } from '../support/commands.ts';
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
    refuse: { run: () => { throw { code: -32000, message: 'Out of order' } } },
  } }`);

test('in the chat, /inspect and /tools NAME show exactly what the model got', async () => {
  const api = await standIn([
    ({ tools: [tool] }) => call(tool.name, { [Object.keys(tool.input_schema.properties)[0]]: 'a.txt' }),
    say('Done.'),
  ]);

  const { stdout } = await run(['--max-result-chars', '100', ...awkward().argv], {
    env: api.env,
    input: 'Read it\n/inspect\n/tools files.read\n',
  });

  const { name, description, input_schema } = api.requests[0].tools[0];
  expect(stdout).toMatch(/Call 1 of 1: files\.read, [\d.]+ m?s/);
  expect(section(stdout, "The model's arguments")).toEqual(api.requests[1].messages[1].content[0].input);
  expect(section(stdout, 'Sent to the server')).toEqual({ 'the path': 'a.txt' });
  expect(section(stdout, "The server's result").content).toMatchObject([
    { text: 'x'.repeat(500) },
    { data: '[300 bytes as base64]' },
  ]);
  expect(section(stdout, 'The model got').content).toEqual(lastResults(api.requests[1])[0].content);
  expect(section(stdout, 'The model gets this definition')).toEqual({ name, description, input_schema });
  expect(stdout).toContain('Example\n  /call files.read\n');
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
  expect(section(valid, 'The model would get')).toEqual({ content: [{ type: 'text', text: '{"n":1}' }] });
  expect(invalid).toContain('does not match its outputSchema');
  expect(section(invalid, 'The model would get').is_error).toBe(true);
  expect(failed).toMatch(/Call 3 of 3.*No result\n.*Out of order/s);
  expect(unchanged).toMatch(/^.*count.*Output schema/s);
  expect(unchanged).not.toContain('The model gets');
  expect(stderr).toMatch(/No tool has been called yet.*from 1 to 3/s);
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
    const { stdout } = await run(['shell', ...server.argv], { input: 'tools book' });
    await run(['shell', ...server.argv], { input: /Example\n(.*)/.exec(stdout)[1] });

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

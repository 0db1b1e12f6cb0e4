import { expect, test } from 'vitest';
import { callAll, converse, timesIn } from '../support/converse.ts';
import { scriptedServer } from '../support/scripted-server.ts';
import { resultText, say, thinking, toolUse } from '../support/stand-in-api.ts';

const object = { type: 'object' };
const string = { type: 'string' };

/** Lists these entries, and answers a call with what it was sent. */
const listing = (tools, modern = false) =>
  scriptedServer(`{ modern: ${modern}, on: {
    'tools/list': () => ({ tools: JSON.parse(${JSON.stringify(JSON.stringify(tools))}) }),
    'tools/call': ({ name, arguments: args }) => text(JSON.stringify([name, args])),
  } }`);

test.each([false, true])('repairs or leaves out a malformed tool (modern: %s)', async (modern) => {
  const tools = [
    { name: 'bare' },
    { name: 'nulls', description: null, annotations: { readOnlyHint: 'yes' }, inputSchema: object },
    { inputSchema: object },
    null,
    { name: 'good', inputSchema: object },
  ];
  const { requests, results, stderr } = await converse(
    listing(tools, modern).argv,
    ['Go'],
    [callAll('bare', 'nulls', 'good'), say('Done.')],
  );

  expect(requests[0].tools.map(({ name }) => name)).toEqual(['bare', 'nulls', 'good']);
  expect(results().map(resultText)).toEqual(['["bare",{}]', '["nulls",{}]', '["good",{}]']);
  expect(stderr).toMatch(/tool bare.*no inputSchema.*tool nulls.*no name was left out/s);
});

test("gives the model aliases, and the server and the user the server's names", async () => {
  const names = ['files.read', 'files/read', '天气', 'x'.repeat(200), '__proto__', 'constructor'];
  const inputSchema = { oneOf: [{ properties: { 'user[id]': string } }, { properties: { other: string } }] };
  const server = listing([...names, names[0]].map((name) => ({ name, inputSchema })));
  const callEach = ({ tools }) => ({
    content: tools.map(({ name, input_schema }) =>
      toolUse(name, { [Object.keys(input_schema.properties)[0]]: 'a' }),
    ),
  });
  const { stdout, stderr, requests, results } = await converse(
    server.argv,
    ['Go', 'Again'],
    [callEach, say('Done.'), say('No.')],
  );

  expect(results().map((result) => JSON.parse(resultText(result)))).toEqual(
    names.map((name) => [name, { 'user[id]': 'a' }]),
  );
  for (const name of names) expect(stdout).toContain(`[Calling tool ${name} with args {"user[id]":"a"}]`);
  expect(requests[2].tools).toEqual(requests[0].tools);
  expect(timesIn(stderr, 'tool 天气, /name')).toBe(1);
  expect(timesIn(stderr, 'listed twice')).toBe(1);
});

test('goes on without a tool that the API still refuses', async () => {
  const refuse = ({ tools }) => {
    const index = tools.findIndex(({ name }) => name === 'b_c');
    return index < 0 ? undefined : { status: 400, message: `tools.${index}.custom.input_schema: too odd` };
  };
  const { stderr, requests, results } = await converse(
    listing(['a', 'b.c', 'd'].map((name) => ({ name, inputSchema: object }))).argv,
    ['Go', 'Again'],
    [{ content: [thinking('Both.'), toolUse('b_c'), toolUse('d')] }, say('Done.'), say('No.')],
    { refuse },
  );

  expect(requests.map(({ tools }) => tools.length)).toEqual([3, 2, 2, 2]);
  expect(timesIn(stderr, 'The API refused the tool b.c, so we go on without it')).toBe(1);
  expect(results(2).map(({ is_error }) => is_error)).toEqual([true, undefined]);
});

test('one huge tool does not make every request too long', async () => {
  const server = scriptedServer(`{ instructions: 'i'.repeat(5e6), tools: {
    wordy: { description: 'd'.repeat(5e6) },
    picky: { inputSchema: { type: 'object', properties: { id: { enum: Array.from({ length: 2e5 }, (_, n) => 'id' + n) } } } },
  } }`);
  const { stdout, stderr, requests } = await converse(server.argv, ['Hi'], [say('Hello.')], {
    windowTokens: 50_000,
  });

  expect(stdout).toContain('Hello.');
  expect(requests[0].tools[0].description).toMatch(
    /^d{50000} \[Cut short: 4,950,000 more characters left out\]$/,
  );
  expect(requests[0].tools[1].input_schema).toEqual(object);
  expect(stderr).toMatch(/wordy.*first 50,000 characters.*picky.*over 400,000 characters/s);
});

test('checks results against their outputSchema, where that can be done', async () => {
  const rows = {
    type: 'array',
    items: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] },
  };
  const cases = {
    valid: [rows, { structuredContent: [{ n: 1 }, { n: 2 }] }],
    wrongType: [rows, { structuredContent: [{ n: 1 }, { n: 'two' }] }],
    lacksField: [rows, { structuredContent: [{}] }],
    unstructured: [rows, { content: [{ type: 'text', text: '[]' }] }],
    failed: [rows, { isError: true, content: [{ type: 'text', text: 'Its own reason' }] }],
    remote: [{ $ref: 'other.json' }, { structuredContent: 1 }],
    slow: [{ type: 'string', pattern: '^(a+)+$' }, { structuredContent: `${'a'.repeat(50)}!` }],
  };
  const tools = Object.entries(cases).map(
    ([name, [schema, result]]) =>
      `${name}: { outputSchema: ${JSON.stringify(schema)}, run: () => (${JSON.stringify(result)}) }`,
  );
  const { stdout, stderr, results } = await converse(
    scriptedServer(`{ modern: true, tools: { ${tools} } }`).argv,
    ['Go'],
    [callAll(...Object.keys(cases)), say('Done.')],
  );

  expect(results().map((result) => [result.is_error ?? false, resultText(result)])).toEqual([
    [false, '[{"n":1},{"n":2}]'],
    [true, expect.stringContaining('/1/n must be number')],
    [true, expect.stringContaining('/0 lacks the required field "n"')],
    [true, expect.stringContaining('it has no structuredContent')],
    [true, 'Its own reason'],
    [false, '1'],
    [false, `"${'a'.repeat(50)}!"`],
  ]);
  expect(stdout.match(/\[\w+ returned.*/g)).toEqual(['[valid returned 2 items]']);
  expect(stderr).toMatch(/^Warning: .*tool remote.*does not compile/);
  expect(stderr).toMatch(/tool slow.*slow pattern/);
});

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type RunOptions, scratchFolder, standIn, start } from '../support/cli.ts';
import { type ApiOptions, type ApiRequest, lastResults, resultText, say } from '../support/stand-in-api.ts';
import { runInProcess } from './in-process.ts';

const RUNTIME = new URL('../support/servers/scripted.mjs', import.meta.url).href;

/** Its notes are in memory. Each new one gets a UUID and a time, which differ on every run. */
const NOTES_SERVER = `
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { serve, text } from ${JSON.stringify(RUNTIME)};
appendFileSync('launches', process.pid + '\\n');
const notes = [{ id: 'first', text: 'Buy oat milk' }];
const object = (properties, required = []) => ({ type: 'object', properties, required });
const data = (value) => ({ ...text(JSON.stringify(value)), structuredContent: value });
const byId = object({ id: { type: 'string' } }, ['id']);
serve('received.jsonl', { name: 'notes', instructions: 'Search before you answer.', tools: {
  find: {
    description: 'Finds the notes that hold a text.',
    inputSchema: object({ q: { type: 'string' }, limit: { type: 'integer' }, sort: { enum: ['new', 'old'] } }, ['q']),
    outputSchema: object({ count: { type: 'integer' } }, ['count']),
    run({ q }) {
      const found = notes.filter((note) => note.text.includes(q)).map((note) => note.text);
      return data({ count: found.length, found });
    },
  },
  add: {
    description: 'Adds a note.',
    inputSchema: object({ text: { type: 'string' } }, ['text']),
    run(args) {
      notes.push({ id: randomUUID(), text: args.text, created: new Date().toISOString() });
      return data(notes.at(-1));
    },
  },
  read: {
    inputSchema: byId,
    run({ id }) {
      const note = notes.find((note) => note.id === id);
      return note ? text(note.text) : { ...text('No such note'), isError: true };
    },
  },
  delete_note: { inputSchema: byId, annotations: { destructiveHint: true }, run: () => text('Deleted') },
  echo: { run: (args) => text(JSON.stringify({ ...args, folder: process.cwd(), token: process.env.NOTES_TOKEN, argument: process.argv[2] })) },
  refuse: { run() { throw { code: -32602, message: 'Invalid params' }; } },
} });
`;

export const RECORDINGS = 'mcp-chat.test.recordings';

/** A folder with the notes server in it and, unless `suite` is undefined, a suite that names that server. */
export function project(suite?: string) {
  const folder = scratchFolder();
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  const write = (name: string, content: string) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  };
  write('notes.mjs', NOTES_SERVER);
  write('received.jsonl', '');
  write('launches', '');
  if (suite !== undefined) write('mcp-chat.test.yaml', `server: [node, notes.mjs]\n${suite}`);

  return {
    folder,
    read,
    write,
    edit(name: string, before: string, after: string) {
      if (!read(name).includes(before)) throw new Error(`${name} does not hold ${before}`);
      write(
        name,
        read(name).replace(before, () => after),
      );
    },
    run: (args: string[] = [], env?: RunOptions['env']) => runInProcess(['test', ...args], folder, env),
    /** Launches the built command. */
    start: (args: string[], env?: RunOptions['env']) => start(['test', ...args], { cwd: folder, env }),
    /** The JSON report, with the exit code. `tests` has the results by name. */
    async report(args: string[] = [], env?: RunOptions['env']) {
      const { code, json, stderr } = await runInProcess(['test', '--json', ...args], folder, env);
      const report = json();
      const tests = Object.fromEntries((report.tests ?? []).map((test) => [test.name, test]));
      return { ...report, code, stderr, tests, statuses: report.tests?.map(({ status }) => status) };
    },
    /** The calls that reached any process of the server. */
    calls: () =>
      read('received.jsonl')
        .split('\n')
        .filter((line) => line.includes('"tools/call"'))
        .map((line) => JSON.parse(line).params),
    launches: () => read('launches').split('\n').filter(Boolean).length,
    recordings: () => readdirSync(join(folder, RECORDINGS), { recursive: true }).sort(),
  };
}

/**
 * A model that has replies for each question, which it gives in turn before it answers with the last result.
 * A reply may be a function of `{ trial, result, request }`, where `trial` counts from 1 for that question.
 */
export function scriptedModel(replies: Record<string, unknown[]>, options?: ApiOptions) {
  const trials = new Map<string, number>();
  return standIn((request: ApiRequest) => {
    const { messages } = request;
    const asked = messages.findLastIndex(
      ({ role, content }) => role === 'user' && content[0].type === 'text',
    );
    const question = resultText(messages[asked]);
    const turn = (messages.length - 1 - asked) / 2;
    if (turn === 0) trials.set(question, (trials.get(question) ?? 0) + 1);
    const result = lastResults(request).map(resultText).join('\n');
    const reply = replies[question]?.[turn] ?? say(`Here it is: ${result}`);
    return typeof reply === 'function' ? reply({ trial: trials.get(question), result, request }) : reply;
  }, options);
}

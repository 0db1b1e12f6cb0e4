import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { run, scratchFolder, standIn } from './cli.ts';
import { scriptedServer } from './scripted-server.ts';
import { type Script, say } from './stand-in-api.ts';

/** A home, a server and an API for several runs. After `script`, the model answers "Re: QUERY". */
export async function savingChats(...script: Extract<Script, unknown[]>) {
  const cwd = scratchFolder();
  const folder = join(cwd, 'state/conversations');
  const server = scriptedServer(`{ tools: { ping: { run: () => text('pong') } } }`);
  const api = await standIn(({ messages }) => say(`Re: ${messages.at(-1).content.at(-1).text}`));
  api.push(...script);
  const ids = () => readdirSync(folder).map((name) => name.replace('.jsonl', ''));
  return {
    api,
    cwd,
    folder,
    server,
    ids,
    pathOf: (id = ids()[0]) => join(folder, `${id}.jsonl`),
    chat: (input: string, args: string[] = []) =>
      run([...args, ...server.argv], { cwd, env: api.env, input }),
    /** What the user said, in the latest request. */
    queries: () =>
      api.requests
        .at(-1)
        .messages.filter(({ role }) => role === 'user')
        .flatMap(({ content }) => content.flatMap(({ text }) => text ?? [])),
  };
}

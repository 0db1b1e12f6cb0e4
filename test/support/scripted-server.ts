import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './cli.ts';

const RUNTIME = new URL('servers/scripted.mjs', import.meta.url).href;

/**
 * Writes a server program. `options` is the source of what `serve` in servers/scripted.mjs takes, and
 * `prelude` is source that runs first. Both can use that file's exports.
 */
export function scriptedServer(options = '{}', prelude = '') {
  const folder = scratchFolder();
  const [file, log, pids] = ['server.mjs', 'received.jsonl', 'pids'].map((name) => join(folder, name));
  const linesOf = (path) => readFileSync(path, 'utf8').split('\n').filter(Boolean);
  const sourceFor = (options, prelude = '') => `
    import { appendFileSync as note } from 'node:fs';
    import { ask, notify, send, serve, SILENT, sleep, text } from ${JSON.stringify(RUNTIME)};
    note(${JSON.stringify(pids)}, process.pid + '\\n');
    ${prelude};
    serve(${JSON.stringify(log)}, ${options});
  `;
  writeFileSync(log, '');
  writeFileSync(pids, '');
  writeFileSync(file, sourceFor(options, prelude));

  return {
    file,
    folder,
    sourceFor,
    /** For the library, and for a config file. */
    spec: { command: process.execPath, args: [file] },
    /** For the end of a command line. */
    argv: ['--', process.execPath, file],
    /** The messages that it got, or those of one method. */
    received: (method?: string) =>
      linesOf(log)
        .map((line) => JSON.parse(line))
        .filter((message) => method === undefined || message.method === method),
    /** One for each launch. */
    pids: () => linesOf(pids).map(Number),
  };
}

// npm run coverage [-- TEST…]: the lines of src/ that the tests run, in their own process or in the built command.
import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

const node = (args, env) =>
  spawnSync(process.execPath, args, { stdio: 'inherit', env: { ...process.env, ...env } }).status;

/** From each file of src/ in an lcov report to the number of times that each of its lines ran. */
function readLcov(path) {
  const records = readFileSync(path, 'utf8').matchAll(/^SF:(src\/.*)\n([\s\S]*?)^end_of_record/gm);
  const linesIn = (record) =>
    new Map(Array.from(record.matchAll(/^DA:(\d+),(\d+)/gm), ([, line, hits]) => [line, Number(hits)]));
  return new Map(Array.from(records, ([, file, record]) => [file, linesIn(record)]));
}

rmSync('coverage', { recursive: true, force: true });
node(['scripts/build.mjs', 'coverage/build', '--for-coverage']);
// That build has no launcher, and the examples in the docs run the command from a shell.
const bin = resolve('coverage/build/cli/bin.js');
writeFileSync(bin, "#!/usr/bin/env node\nrequire('./main.js');\n", { mode: 0o755 });
const status = node(
  [
    ...['node_modules/vitest/vitest.mjs', 'run', '--project=main'],
    ...['--coverage', '--coverage.include=src/**/*.ts', '--coverage.reportOnFailure'],
    ...['--coverage.reporter=lcovonly', '--coverage.reportsDirectory=coverage/in-process'],
    ...process.argv.slice(2),
  ],
  {
    MCP_CHAT_TEST_BIN: bin,
    MCP_CHAT_TEST_COVERAGE: resolve('coverage/raw'),
  },
);
node([
  ...['node_modules/c8/bin/c8.js', 'report', '--merge-async', '--temp-directory=coverage/raw'],
  ...[
    '--include=coverage/build/cli/*.js',
    '--exclude=none',
    '--reporter=lcovonly',
    '--reports-dir=coverage/command',
  ],
]);
rmSync('coverage/raw', { recursive: true, force: true });

// The first report knows which lines hold a statement. The second counts comments too.
const inCommand = readLcov('coverage/command/lcov.info');
const folders = {};
let lcov = '';
for (const [file, lines] of readLcov('coverage/in-process/lcov.info')) {
  lcov += `SF:${file}\n`;
  for (const [line, inProcess] of lines) {
    const hits = inProcess + (inCommand.get(file)?.get(line) ?? 0);
    lcov += `DA:${line},${hits}\n`;
    for (const name of ['src', file.split('/', 2).join('/')]) {
      folders[name] ??= { lines: 0, run: 0 };
      folders[name].lines++;
      if (hits > 0) folders[name].run++;
      folders[name].percent = Math.floor((100 * folders[name].run) / folders[name].lines);
    }
  }
  lcov += 'end_of_record\n';
}
writeFileSync('coverage/lcov.info', lcov);
console.table(folders);
console.log('coverage/lcov.info has every line.');
process.exitCode = status ?? 1;

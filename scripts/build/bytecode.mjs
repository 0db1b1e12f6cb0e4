import { spawnSync } from 'node:child_process';
import { chmodSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { resolve } from 'node:path';

// `fetch` refuses this port without opening a socket, which is far enough along the way to the API.
const NOWHERE = 'http://127.0.0.1:9';
const CALL = ['call', 'convert_temperature', 'value=1', 'from=celsius', 'to=kelvin', '--demo'];

/** Puts bin.js beside the bundle in this folder, makes the bundle what that expects, and saves its bytecode. */
export function addLauncher(folder) {
  const [bundle, launcher] = [resolve(folder, 'main.js'), resolve(folder, 'bin.js')];
  // One function, all in ASCII, which V8 can hold as it is read: one copy, at one byte a character.
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const source = readFileSync(bundle, 'utf8').replace(/[\u0080-\uffff]/g, escaped);
  writeFileSync(bundle, `(function (require, __filename, __dirname) {${source}\n})`);
  copyFileSync('scripts/build/launcher.cjs', launcher);
  chmodSync(launcher, 0o755);
  saveBytecode(launcher);
}

/** V8 compiles a function when it is first called. So the common commands are run, each adding to what is saved. */
function saveBytecode(launcher) {
  const runAndSave = `
    const { script, bytecodeFile, checksumOf } = require(process.argv[1]);
    process.on('exit', () => {
      const bytecode = script.createCachedData();
      const checksum = Buffer.alloc(4);
      checksum.writeUInt32LE(checksumOf(bytecode));
      fs.writeFileSync(bytecodeFile, Buffer.concat([checksum, bytecode]));
    });`;
  const run = (args, env) =>
    spawnSync(process.execPath, ['--eval', runAndSave, '--', launcher, '--dotenv', devNull, ...args], {
      env: { NWS_BASE_URL: NOWHERE, ...env },
      input: 'Hello\n',
    });
  run(['--demo']);
  run([...CALL, '--protocol', 'legacy']);
  run(['--demo', '--no-save'], { ANTHROPIC_API_KEY: 'made-up-key', ANTHROPIC_BASE_URL: NOWHERE });
}

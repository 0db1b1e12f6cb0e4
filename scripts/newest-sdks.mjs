// npm run test:newest: the library's tests, on the newest versions that package.json allows.
// Users of the library get those, and not the lockfile's.
import { execSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const FILES = ['package.json', 'package-lock.json', '.npmrc', 'vitest.config.ts', 'tsconfig.json'];
const FOLDERS = ['dist', 'node_modules', 'src', 'test'];

const cwd = mkdtempSync(join(tmpdir(), 'mcp-chat-newest-'));
process.on('exit', () => rmSync(cwd, { recursive: true, force: true }));
for (const name of [...FILES, ...FOLDERS])
  cpSync(name, join(cwd, name), { recursive: true, verbatimSymlinks: true });

const packages = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).dependencies).join(' ');
const run = (command) => execSync(command, { cwd, stdio: 'inherit' });
run(`npm update --prefix . --ignore-scripts --no-audit --no-fund ${packages}`);
run(`npm ls --prefix . --depth 0 ${packages}`);
run('node node_modules/vitest/vitest.mjs run --project main test/library');

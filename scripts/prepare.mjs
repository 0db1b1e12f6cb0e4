// Installs and builds, each only if it has to. It runs before anything is installed, so it uses Node alone.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

const BUILD_INPUTS = ['src', 'scripts/build', 'scripts/build.mjs', 'package.json', 'package-lock.json'];
const LAST_BUILD_OUTPUT = 'dist/THIRD-PARTY-LICENSES.txt';

function isInstalled() {
  const packagesIn = (lockfile) => JSON.parse(readFileSync(lockfile, 'utf8')).packages;
  if (!existsSync('node_modules/.package-lock.json')) return false;
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

function isBuilt() {
  return (
    existsSync(LAST_BUILD_OUTPUT) && Math.max(...BUILD_INPUTS.map(changed)) <= changed(LAST_BUILD_OUTPUT)
  );
}

/** When a file, or anything in a folder, last changed. */
function changed(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  const inside = stats?.isDirectory() ? readdirSync(path).map((name) => changed(join(path, name))) : [];
  return Math.max(stats?.mtimeMs ?? 0, ...inside);
}

/** Stdin and stdout are left to the command that `npm start` goes on to run. */
function run(command) {
  const { status } = spawnSync(command, { shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

// npm would link the command to a temporary clone, delete that, and report success.
const { _PACOTE_NO_PREPARE_: fromGit, npm_config_global, npm_config_install_links } = process.env;
if (fromGit && npm_config_global === 'true' && npm_config_install_links !== 'true') {
  console.error('To install mcp-chat globally from git, add --install-links to that command.');
  process.exit(1);
}

if (!isInstalled()) {
  console.error('Installing dependencies…');
  // Spelled out, since the options of an npm that runs this script are inherited.
  const here = '--prefix=. --global=false --location=project --dry-run=false --include=dev';
  run(`npm install ${here} --no-save --ignore-scripts --no-audit --no-fund --loglevel=error`);
}
if (!isBuilt()) run(`"${process.execPath}" scripts/build.mjs`);

import { execFileSync, spawn } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll } from 'vitest';
import { cleanEnvironment, ROOT, type RunOptions, withoutWaitingNotice } from '../../support/cli.ts';

/** What npm needs to find its registry. */
const NPM_SETTINGS = ['registry', 'cache', 'userconfig', 'globalconfig', 'cafile', 'proxy', 'https_proxy']
  .flatMap((name) => [`npm_config_${name}`, `NPM_CONFIG_${name.toUpperCase()}`])
  .concat('NODE_EXTRA_CA_CERTS');

/** Lasts for one test file. */
const area = realpathSync(mkdtempSync(join(tmpdir(), 'mcp-chat-package-')));
afterAll(() => rmSync(area, { recursive: true, force: true }));

export function folder(name: string): string {
  mkdirSync(join(area, name), { recursive: true });
  return join(area, name);
}

/** A git repository of the work tree as it is now, with nothing installed or built. */
export function freshClone(name: string): string {
  const clone = folder(name);
  const git = (cwd, ...args) => execFileSync('git', args, { cwd, encoding: 'utf8' });
  for (const file of git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(clone, file));
  }
  git(clone, 'init', '--quiet', '--initial-branch=main');
  git(clone, 'add', '.');
  const settings = [
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgsign=false',
  ];
  git(clone, ...settings, 'commit', '--quiet', '--message', 'Snapshot');
  return clone;
}

/** Runs a program with none of this checkout's tools on PATH, and with a global prefix of its own. */
export async function exec([command, ...args]: string[], { cwd = area, env, input = '' }: RunOptions = {}) {
  const path = process.env.PATH.split(delimiter).filter((entry) => !entry.includes('node_modules'));
  const child = spawn(command, args, {
    cwd,
    env: cleanEnvironment(area, {
      ...Object.fromEntries(NPM_SETTINGS.map((name) => [name, process.env[name]])),
      HOME: homedir(),
      PATH: path.join(delimiter),
      npm_config_prefix: folder('global'),
      npm_config_prefer_offline: 'true',
      npm_config_audit: 'false',
      npm_config_update_notifier: 'false',
      ...env,
    }),
  });
  child.stdin.on('error', () => {}).end(input);
  const closed = new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
  const [code, stdout, stderr] = await Promise.all([closed, text(child.stdout), text(child.stderr)]);
  return { code, stdout, stderr: withoutWaitingNotice(stderr) };
}

export async function succeed(command: string[], options?: RunOptions) {
  const result = await exec(command, options);
  if (result.code !== 0) {
    throw new Error(`${command.join(' ')} exited with ${result.code}:\n${result.stdout}${result.stderr}`);
  }
  return result;
}

/** With `--no-install`, so that the other package of this name is never fetched. */
export const NPX = ['npx', '--no-install', 'mcp-chat'];

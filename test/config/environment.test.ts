import { DEFAULT_INHERITED_ENV_VARS, getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseEnvOptions } from '../../src/cli/context/server-options.ts';
import { loadEnvironment, serverEnvironment } from '../../src/config/environment.ts';
import { enterFolder, failureOf } from './folder.ts';

test('.env fills gaps, never overrides, and stays out of the shell and the process', async () => {
  enterFolder({ '.env': 'SET=file\nEMPTY=file\nONLY_IN_DOTENV=file' });
  const settings = await loadEnvironment({ SET: 'shell', EMPTY: '', ONLY_IN_DOTENV: undefined }, undefined);
  expect(settings.merged).toEqual({ SET: 'shell', EMPTY: '', ONLY_IN_DOTENV: 'file' });
  expect(settings.shell).toEqual({ SET: 'shell', EMPTY: '' });
  expect(process.env.ONLY_IN_DOTENV).toBeUndefined();
});

test.each([
  ['missing', {}, /^config: .*no such file/],
  ['a virtualenv', { '.env/pyvenv.cfg': '' }, /^config: .*a folder/],
])('a .env that is %s is an error only when it was asked for', async (_, files, cause) => {
  enterFolder(files);
  expect((await loadEnvironment({ A: '1' }, undefined)).merged).toEqual({ A: '1' });
  expect(await failureOf(() => loadEnvironment({}, '.env'))).toMatch(cause);
});

test('an unreadable ./.env is an error', async () => {
  enterFolder({ '.env': Buffer.from('\ufeffA=1', 'utf16le') });
  expect(await failureOf(() => loadEnvironment({}, undefined))).toMatch(/not UTF-8/);
});

test('a server gets ANTHROPIC_* only by name', () => {
  const inherited = { ANTHROPIC_API_KEY: 'a', anthropic_auth_token: 'b', TOKEN: 'c', X: 'd', NO: undefined };
  expect(serverEnvironment(inherited, {})).toStrictEqual({ TOKEN: 'c', X: 'd' });
  const extra = { X: 'new', ANTHROPIC_API_KEY: 'named' };
  expect(serverEnvironment(inherited, { extra })).toEqual({ TOKEN: 'c', ...extra });
  expect(serverEnvironment(inherited, { extra, clean: true })).toEqual(extra);
});

test("a clean environment is the SDK's default one", () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const shell = Object.fromEntries(DEFAULT_INHERITED_ENV_VARS.map((name) => [name, `value of ${name}`]));
  Object.assign(shell, { TERM: '() { :; }', LANG: 'C', TMPDIR: '/tmp', GITHUB_TOKEN: 'x' });
  for (const [name, value] of Object.entries(shell)) vi.stubEnv(name, value);
  expect(serverEnvironment(shell, { clean: true })).toEqual(getDefaultEnvironment());
});

test('--env takes a value, or passes ours on', () => {
  const parsed = parseEnvOptions(['A=1=2', 'B=', 'C', 'D=x\ny'], { C: 'ours' });
  expect(parsed).toEqual({ A: '1=2', B: '', C: 'ours', D: 'x\ny' });
});

test.each(['UNSET', 'constructor', '=hunter2', 'A: hunter2', ''])(
  '--env "%s" is wrong usage',
  async (word) => {
    const failure = await failureOf(() => parseEnvOptions([word], {}));
    expect(failure).toMatch(/^usage: --env/);
    expect(failure).not.toContain('hunter2');
  },
);

import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { exec, folder, freshClone, NPX, succeed } from './npm.ts';

const CONVERT = ['call', 'convert_temperature', 'value=100', 'from=celsius', 'to=fahrenheit', '--demo'];
const urlOf = (clone) => `git+${pathToFileURL(clone)}`;

test('runs after npm install git+file://', async () => {
  const [clone, cwd] = [freshClone('for-project'), folder('project')];
  writeFileSync(join(cwd, 'package.json'), '{}');
  await succeed(['npm', 'install', urlOf(clone)], { cwd });
  rmSync(clone, { recursive: true });

  expect((await succeed([...NPX, ...CONVERT], { cwd })).stdout).toContain('212');
});

// Here npm starts a second npm, which installs into the same folder while the first still unpacks there.
// It unpacks a package with `bundleDependencies` before all else, and that is why package.json has one.
test('runs after npm install -g --install-links git+file://', async () => {
  const [clone, prefix] = [freshClone('for-global'), folder('with-flag')];
  await succeed(['npm', 'install', '-g', '--install-links', urlOf(clone)], {
    env: { npm_config_prefix: prefix },
  });
  rmSync(clone, { recursive: true });

  expect((await succeed([join(prefix, 'bin/mcp-chat'), ...CONVERT])).stdout).toContain('212');
});

test('without --install-links it fails, names the flag, and leaves no dead link', async () => {
  const [clone, prefix] = [freshClone('for-link'), folder('without-flag')];
  const { code, stderr } = await exec(['npm', 'install', '-g', urlOf(clone)], {
    env: { npm_config_prefix: prefix },
  });

  expect(code).not.toBe(0);
  expect(stderr).toContain('add --install-links');
  expect(readdirSync(prefix, { recursive: true }).filter((path) => path.includes('mcp-chat'))).toEqual([]);
});

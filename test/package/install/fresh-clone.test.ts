import { appendFileSync, copyFileSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scriptedServer } from '../../support/scripted-server.ts';
import { exec, freshClone, succeed } from './npm.ts';

test('npm start installs, builds and runs the demo, and then does only what a change calls for', async () => {
  const cwd = freshClone('start');
  const builtAt = () => statSync(join(cwd, 'dist/cli/bin.js')).mtimeMs;

  const first = await succeed(['npm', 'start', '--silent'], { cwd });
  expect(first.stdout).toMatch(/^Connected to .*\(protocol 2026-07-28\)\n/);
  expect(first.stdout).toContain('get_forecast');
  expect((await succeed(['git', 'status', '--porcelain'], { cwd })).stdout).toBe('');

  const before = builtAt();
  expect(await succeed(['npm', 'start', '--silent'], { cwd })).toEqual({ ...first, stderr: '' });
  expect(builtAt()).toBe(before);

  appendFileSync(join(cwd, 'src/demo/weather.ts'), "console.error('It was rebuilt.');\n");
  const edited = await succeed(['npm', 'start', '--', '--verbose', '--demo'], { cwd });
  expect(edited.stderr).toContain('It was rebuilt.');

  const typedIn = join(cwd, 'my servers');
  mkdirSync(typedIn);
  copyFileSync(scriptedServer('{ tools: { ping: {} } }').file, join(typedIn, 'server.js'));
  const own = await succeed(['npm', 'start', '--', 'node', 'server.js'], { cwd: typedIn });
  expect(own.stdout).toContain('Connected to scripted');
  expect((await exec(['npm', 'start', '--', './missing'], { cwd })).code).toBe(3);
});

test('npm test installs, builds and runs tests, even where npm is set to leave out dev dependencies', async () => {
  const cwd = freshClone('test');
  const env = { NODE_ENV: 'production', NO_COLOR: '1' };
  const { stdout } = await succeed(['npm', 'test', '--', 'test/package/contents.test.ts'], { cwd, env });
  expect(stdout).toMatch(/Test Files +1 passed/);
});

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { VERSION } from '../../src/base/version.ts';
import { ROOT } from '../support/cli.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const manifest = JSON.parse(read('package.json'));
const filesIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.(js|ts|txt)$/.test(file))
    .map((file) => join(folder, file));

function packagesImportedBy(folder) {
  const imports =
    /^(?:import|export|\})[^\n'"]*\bfrom ['"]((?:@[\w-]+\/)?\w[\w-]*)['"/]|await import\("(\w[\w-]*)"/gm;
  const found = filesIn(folder).flatMap((file) => [...read(file).matchAll(imports)]);
  return [...new Set(found.map(([, name, lazyName]) => name ?? lazyName))]
    .filter((name) => !process.getBuiltinModule(name))
    .sort();
}

test('the version in the source is that of the package', () => {
  expect(VERSION).toBe(manifest.version);
  expect(JSON.parse(read('package-lock.json')).version).toBe(manifest.version);
});

test('the library imports its dependencies, and no other package', () => {
  // The library reads no .env.
  const expected = Object.keys(manifest.dependencies).filter((name) => name !== 'dotenv');
  expect(packagesImportedBy('dist/library')).toEqual(expected);
});

test('the declarations lead to no type of ours that is not public', () => {
  expect(packagesImportedBy('dist/types')).toEqual(['@modelcontextprotocol/client']);
  expect(filesIn('dist/types').filter((file) => /\b(mcp|config|claude)\b/.test(file))).toEqual([]);
});

test('the licences cover what is bundled, and what the SDKs have taken in', () => {
  const licences = read('dist/THIRD-PARTY-LICENSES.txt');
  const names = [...licences.matchAll(/^={80}\n(\S+)/gm)].map(([, name]) => name);

  expect(names).toEqual(
    expect.arrayContaining([...Object.keys(manifest.dependencies), 'commander', 'open', 'undici', 'zod']),
  );
  expect(names).toContain('content-type');
  expect(licences).toContain(read('node_modules/@anthropic-ai/sdk/src/internal/qs/LICENSE.md').trim());
  expect(names).not.toContain('vitest');
});

test('the build holds no path of the machine that made it', () => {
  const files = filesIn('dist');
  expect(files).toContain(join('dist', 'cli', 'bin.js'));
  expect(files.filter((file) => read(file).includes(ROOT))).toEqual([]);
});

test('the lockfile names no registry', () => {
  const { packages } = JSON.parse(read('package-lock.json'));
  expect(Object.keys(packages).filter((path) => packages[path].resolved)).toEqual([]);
});

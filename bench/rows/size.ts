import { execSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Rows } from '../measure.ts';
import { ROOT } from '../setting.ts';

/** Less the packages inside it, which the lockfile lists by themselves. */
function bytesIn(folder: string): number {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => !path.startsWith('node_modules'))
    .map((path) => statSync(join(folder, path)))
    .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);
}

export const size: Rows = {
  async size() {
    const packed = execSync('npm pack --dry-run --json --ignore-scripts', { cwd: ROOT, encoding: 'utf8' });
    const [{ unpackedSize, entryCount }] = JSON.parse(packed);
    const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
    const dependencies = Object.keys(packages)
      .filter((path) => path !== '' && !packages[path].dev)
      .map((path) => join(ROOT, path))
      .filter(existsSync);
    const total = dependencies.reduce((sum, folder) => sum + bytesIn(folder), unpackedSize);
    return [
      {
        work: 'Our own package, unpacked',
        value: unpackedSize / 1e6,
        unit: ' MB',
        must: 8,
        aim: 5,
        detail: `${entryCount} files`,
      },
      {
        work: '… with its dependencies',
        value: total / 1e6,
        unit: ' MB',
        detail: `${dependencies.length} packages`,
      },
    ];
  },
};

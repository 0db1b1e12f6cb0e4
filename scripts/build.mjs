import { chmodSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  mainFields: ['module', 'main'],
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
};
const dist = process.argv[2] ?? 'dist';
rmSync(dist, { recursive: true, force: true });
await Promise.all([
  build({ ...common, entryPoints: ['src/bin.ts'], outdir: `${dist}/cli`, splitting: true }),
  build({ ...common, entryPoints: ['src/demo/weather.ts'], outdir: `${dist}/cli` }),
]);
chmodSync(`${dist}/cli/bin.js`, 0o755);

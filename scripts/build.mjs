// Builds into dist/. Given another folder, it builds only the code there, which is quicker.
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { writeDeclarations } from './build/declarations.mjs';
import { licencesOf } from './build/licences.mjs';

const dist = process.argv[2] ?? 'dist';
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  mainFields: ['module', 'main'],
  metafile: true,
  // Bundled CommonJS still asks for Node's own modules with `require`.
  banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
};

// The command and the demo are tuned for start-up.
const program = {
  ...common,
  outdir: `${dist}/cli`,
  minify: true,
  lineLimit: 200,
  alias: {
    '@modelcontextprotocol/client/_shims': './scripts/build/shims/mcp-sdk.mjs',
    '@modelcontextprotocol/server/_shims': './scripts/build/shims/mcp-sdk.mjs',
    'string-width': './scripts/build/shims/string-width.mjs',
  },
  inject: ['scripts/build/shims/segmenter.mjs'],
};

rmSync(dist, { recursive: true, force: true });
const results = await Promise.all([
  // Each `import()` in the source becomes a file that is loaded only when it is needed.
  build({ ...program, entryPoints: ['src/bin.ts'], splitting: true }),
  build({ ...program, entryPoints: ['src/demo/weather.ts'] }),
  build({
    ...common,
    entryPoints: ['src/index.ts'],
    outdir: `${dist}/library`,
    splitting: true,
    external: Object.keys(dependencies),
  }),
]);
chmodSync(`${dist}/cli/bin.js`, 0o755);
// `open` runs this script from beside its own code, on a Linux that may have none.
copyFileSync('node_modules/open/xdg-open', `${dist}/cli/xdg-open`);

if (process.argv[2] === undefined) {
  writeDeclarations('dist/types');
  writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licencesOf(results.map(({ metafile }) => metafile)));
}

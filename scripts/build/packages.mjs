// Every start reads the whole bundle, so each large package that only some commands need is a file of its own.
const ANTHROPIC_SDK = '@anthropic-ai/sdk';
const OTHERS = [
  'ajv/dist/2020.js',
  'chokidar',
  'diff',
  'json-schema-faker',
  'jsonc-parser',
  'junit-report-builder',
  'marked',
  'proper-lockfile',
  'smol-toml',
  'tough-cookie',
  'yaml',
];

const fileOf = (specifier) => `packages/${/\w[\w-]*/.exec(specifier)[0]}`;

export const packageEntryPoints = {
  [fileOf(ANTHROPIC_SDK)]: 'scripts/build/shims/anthropic-sdk.mjs',
  ...Object.fromEntries(OTHERS.map((specifier) => [fileOf(specifier), specifier])),
};

export const separatePackages = {
  name: 'separate-packages',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path }) => {
      const isSeparate = path === ANTHROPIC_SDK || OTHERS.includes(path);
      return isSeparate ? { path: `./${fileOf(path)}.js`, external: true } : undefined;
    }),
};

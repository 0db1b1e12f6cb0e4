import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const INSTALLS = 'test/package/install/**/*.test.ts';
const BROWSER = 'test/browser/**/*.test.ts';
const MODEL = 'test/model/**/*.test.ts';
// These test the released build, and `npm run coverage` uses one that has no bytecode.
const PACKAGING = process.env.MCP_CHAT_TEST_COVERAGE ? ['test/package/**'] : [];

export default defineConfig({
  test: {
    // Most tests start real processes. These bounds only catch a hang.
    testTimeout: 60_000,
    // They spend much of their time waiting for those processes, so there are more workers than cores.
    maxWorkers: availableParallelism() + 2,
    // A worker loads the SDKs once, and not again for each file.
    isolate: false,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 50 } },
    projects: [
      {
        extends: true,
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: [INSTALLS, BROWSER, MODEL, ...PACKAGING],
        },
      },
      // `npm run test:browser`, which needs Chromium on PATH.
      { extends: true, test: { name: 'browser', include: [BROWSER] } },
      // `npm run interop`, which builds servers in other languages.
      { extends: true, test: { name: 'interop', include: ['interop/*.test.ts'], hookTimeout: 1_200_000 } },
      // `npm run test:model`, which needs llama.cpp and a model.
      {
        extends: true,
        test: { name: 'model', include: [MODEL], testTimeout: 1_800_000, hookTimeout: 300_000 },
      },
      // `npm run test:package`. These are slow, and need the npm registry.
      {
        extends: true,
        test: { name: 'package', include: [INSTALLS], testTimeout: 600_000, hookTimeout: 600_000 },
      },
    ],
  },
});

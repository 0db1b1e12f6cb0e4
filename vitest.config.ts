import { defineConfig } from 'vitest/config';

const INSTALLS = 'test/package/install/**/*.test.ts';
const BROWSER = 'test/browser/**/*.test.ts';

export default defineConfig({
  test: {
    // Most tests start real processes. These bounds only catch a hang.
    testTimeout: 60_000,
    // They spend most of their time waiting for those processes, so there are more workers than cores.
    maxWorkers: '200%',
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
    projects: [
      { extends: true, test: { name: 'main', include: ['test/**/*.test.ts'], exclude: [INSTALLS, BROWSER] } },
      // `npm run test:browser`, which needs Chromium on PATH.
      { extends: true, test: { name: 'browser', include: [BROWSER] } },
      // `npm run test:package`. These are slow, and need the npm registry.
      {
        extends: true,
        test: { name: 'package', include: [INSTALLS], testTimeout: 600_000, hookTimeout: 600_000 },
      },
    ],
  },
});

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Most tests start real processes. These bounds only catch a hang.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
});

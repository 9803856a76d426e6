import { defineConfig } from 'vitest/config';

// Time limits only catch hangs. Speed is measured in bench/.
export default defineConfig({
  test: {
    include: ['test/{unit,engine}/**/*.test.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
  },
});

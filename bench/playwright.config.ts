import { defineConfig } from '@playwright/test';

// One at a time, so that no benchmark is timed beside another.
export default defineConfig({
  testMatch: '*.bench.ts',
  outputDir: '../test-results/bench-runs',
  timeout: 600_000,
  expect: { timeout: 60_000 },
  workers: 1,
  reporter: 'list',
});

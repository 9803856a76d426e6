import { defineConfig } from '@playwright/test';
import { WORKERS } from './test/support/workers.ts';

// Time limits only catch hangs. Speed is measured in bench/.
export default defineConfig({
  testDir: 'test',
  testMatch: ['window/**/*.spec.ts', 'gpu/**/*.spec.ts'],
  timeout: 180_000,
  expect: { timeout: 30_000 },
  // Live scenarios share one GPU.
  workers: process.env.WARPLENS_GPU === '1' ? 1 : WORKERS,
  fullyParallel: true,
  // A test that passes only the second time is listed as flaky.
  retries: process.env.CI ? 1 : 0,
  reporter: 'list',
  forbidOnly: Boolean(process.env.CI),
});

import { defineConfig } from '@playwright/test';

// Time limits only catch hangs. Speed is measured in bench/.
export default defineConfig({
  testDir: 'test',
  testMatch: ['window/**/*.spec.ts', 'gpu/**/*.spec.ts'],
  timeout: 180_000,
  expect: { timeout: 30_000 },
  workers: 1,
  reporter: 'list',
  forbidOnly: Boolean(process.env.CI),
});

import { defineConfig } from 'vitest/config';
import { WORKERS } from './test/support/workers.ts';

// Time limits only catch hangs. Speed is measured in bench/.
export default defineConfig({
  test: {
    include: ['test/{unit,engine}/**/*.test.ts'],
    maxWorkers: WORKERS,
    // Loading the engine anew costs more than most files' tests do.
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
  },
});

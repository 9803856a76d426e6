import { defineConfig, mergeConfig } from 'vitest/config';
import usual from '../vitest.config.ts';

export default mergeConfig(
  usual,
  defineConfig({ test: { setupFiles: 'test/support/fuzz.ts', isolate: true, testTimeout: 0 } }),
);

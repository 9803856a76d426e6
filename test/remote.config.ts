import { defineConfig } from 'vitest/config';
import base from '../vitest.config.ts';

/** The suites on dumps and host programs, which between them use every part of a `Host`. */
const SUITES = ['session', 'breakpoints', 'variables', 'resident-threads', 'memory-read', 'disassembly', 'launching'];

const over = (name, settings) => ({
  test: { ...base.test, name, include: SUITES.map((suite) => `test/engine/${suite}.test.ts`), ...settings },
});

// Runs them again with cuda-gdb behind a command prefix, and behind a real ssh server.
export default defineConfig({
  test: {
    projects: [
      over('prefix', { env: { WARPLENS_TEST_VIA: 'env' } }),
      over('ssh', { setupFiles: ['test/support/over-ssh.ts'] }),
    ],
  },
});

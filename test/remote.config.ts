import { defineConfig } from 'vitest/config';
import base from '../vitest.config.ts';

/** The suites on dumps and host programs, which between them use every part of a `Host`. */
const SUITES = ['session', 'breakpoints', 'variables', 'resident-threads', 'memory-read', 'disassembly', 'launching'];

/** ssh carries the same shell protocol as a prefix. It adds a login, with its own environment, folder and signals. */
const SSH_SUITES = ['session', 'launching'];

const over = (name, suites, settings) => ({
  test: { ...base.test, name, include: suites.map((suite) => `test/engine/${suite}.test.ts`), ...settings },
});

// Runs them again with cuda-gdb behind a command prefix, and behind a real ssh server.
export default defineConfig({
  test: {
    projects: [
      over('prefix', SUITES, { env: { WARPLENS_TEST_VIA: 'env' } }),
      over('ssh', SSH_SUITES, { setupFiles: ['test/support/over-ssh.ts'], isolate: true }),
    ],
  },
});

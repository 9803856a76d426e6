import { afterAll, beforeEach } from 'vitest';
import { noSshd, startSshd } from './sshd';

// Set-up for a test file: every `TestEngine.open` in it goes through an ssh server of its own.
if (noSshd) {
  beforeEach((context) => context.skip(noSshd));
} else {
  const sshd = await startSshd();
  Object.assign(process.env, { PATH: sshd.env.PATH, WARPLENS_TEST_SSH: 'gpu' });
  afterAll(sshd.stop);
}

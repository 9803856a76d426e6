import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { buildHostProgram, programSource, temporaryFolder } from './files';

export function buildCrashes() {
  const library = join(temporaryFolder(), 'libcublas.so');
  execFileSync('gcc', ['-shared', '-fPIC', '-s', programSource('fake_cublas.c'), '-o', library]);
  return buildHostProgram('crashes.c', [library]);
}

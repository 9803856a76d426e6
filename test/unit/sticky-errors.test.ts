import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isSticky } from '../../main/engine/model/cuda-errors';

const header = `${process.env.CUDA_HOME ?? '/usr/local/cuda'}/include/cuda.h`;

test.skipIf(!existsSync(header))('every error that cuda.h says ends the context is sticky (needs the toolkit)', () => {
  const fatal = readFileSync(header, 'utf8')
    .split('/**')
    .map((entry) => entry.replace(/[\s*]+/g, ' '))
    .filter((entry) => /terminated and relaunched|context cannot be used anymore/.test(entry))
    .flatMap((entry) => /CUDA_ERROR_\w+ = (\d+)/.exec(entry)?.[1] ?? [])
    .map(Number);
  expect(fatal).toContain(700);
  expect(fatal.filter((code) => !isSticky(code))).toEqual([]);
});

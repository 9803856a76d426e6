import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isSticky } from '../../main/engine/model/cuda-errors';
import { runtimeErrorName } from '../../main/engine/record/runtime-error-names';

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

const types = header.replace('cuda.h', 'driver_types.h');

test.skipIf(!existsSync(types))('the runtime’s errors have the names of driver_types.h (needs the toolkit)', () => {
  const declared = [...readFileSync(types, 'utf8').matchAll(/^\s+(cudaError\w+)\s+=\s+(\d+)/gm)];
  const named = declared.filter(([, , code]) => runtimeErrorName(Number(code)));
  expect(named.length).toBeGreaterThan(100);
  expect(named.map(([, , code]) => runtimeErrorName(Number(code)))).toEqual(named.map(([, name]) => name));
});

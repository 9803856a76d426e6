import { vi } from 'vitest';

// Under `npm run fuzz`, every property runs for a time and from a new seed, whatever its test asks for.
vi.mock('fast-check', async (importOriginal) => {
  const original = await importOriginal();
  const longer = {
    seed: Number(process.env.WARPLENS_FUZZ_SEED),
    numRuns: Number.POSITIVE_INFINITY,
    interruptAfterTimeLimit: 1000 * Number(process.env.WARPLENS_FUZZ_SECONDS ?? 20),
  };
  const assert = (property, parameters) => original.assert(property, { ...parameters, ...longer });
  return { ...original, assert, default: { ...original.default, assert } };
});

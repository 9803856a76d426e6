import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parsePlace } from '../../common/breakpoint-text';
import { addBreakpoint } from '../../protocol/breakpoints';
import { describeTensor } from '../../protocol/memory';
import { evaluateExpression } from '../../protocol/variables';
import { folderWith, nvcc } from '../support/files';
import { newEngine } from '../support/vitest';

const SOURCE = `__constant__ float gains[2] = {1, 2};
__device__ int counter = 5;
int onHost;
__global__ void use(int *out) { *out = gains[1] + counter; }
int main(int count, char **) {
  use<<<1, 1>>>(nullptr);
  return onHost += count;
}
`;

describe.skipIf(!nvcc)('a device variable seen from the host before its module loads (needs nvcc)', () => {
  test.each(['-G', '-O2', '-rdc=true'])('built with %s, it is not its stand-in’s zeros', async (flag) => {
    const folder = folderWith({ 'k.cu': SOURCE });
    execFileSync(nvcc, ['-g', flag, 'k.cu', '-o', 'k'], { cwd: folder });
    const engine = await newEngine().open({ kind: 'launch', program: join(folder, 'k') });
    await engine.call(addBreakpoint, { place: parsePlace('main') });
    await engine.go();
    const value = async (expression) => (await engine.call(evaluateExpression, { ...engine.here(), expression })).value;
    for (const expression of ['gains[1]', 'counter + 1']) expect((await value(expression)).state).not.toBe('available');
    expect(await value('onHost')).toEqual({ state: 'available', text: '0' });
    await expect(engine.call(describeTensor, { ...engine.here(), expression: 'gains', view: {} })).rejects.toThrow(
      /gains is a device variable/,
    );
  });
});

import { addBreakpoint } from '../../protocol/breakpoints';
import { casePath, lineOf, programSource } from '../support/files';
import { expect, test } from '../support/gpu';

test('a condition set before the run fires in a kernel of a library', async ({ gpu }) => {
  const library = await gpu.build('late_kernel.cu', ['-g', '-G', '-arch=native', '-shared', '-Xcompiler', '-fPIC']);
  const program = await gpu.build(programSource('sums.cpp'), ['-g', '-ldl']);
  const engine = await gpu.engine().open({ kind: 'launch', program, args: ['load', library] });
  const line = lineOf(casePath('late_kernel.cu'), 'store');
  const place = { kind: 'line', file: gpu.source('late_kernel.cu'), line };
  await engine.call(addBreakpoint, { place, condition: 'threadIdx.x == 37' });
  expect((await engine.go()).selection).toMatchObject({ thread: { thread: [37, 0, 0] }, frame: { line } });
});

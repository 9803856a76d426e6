import { addBreakpoint, parsePlace } from '../../protocol/breakpoints';
import { readSource } from '../../protocol/sources';
import { expect, test } from '../support/gpu';
import { SourceView } from '../support/source';

const soft = expect.soft;

test('breakpoints bind in CuPy, Numba and a PyTorch extension', async ({ gpu }) => {
  gpu.source('torch_extension.cu');
  const stopIn = async (script, compiler, place, expression) => {
    const engine = await gpu.engine().open({ kind: 'launch', program: gpu.source(script), debugKernels: [compiler] });
    await engine.call(addBreakpoint, { place: parsePlace(place) });
    const { selection } = await engine.go();
    const { file, line } = selection?.frame ?? {};
    const source = file && (await engine.call(readSource, { file }));
    const value = await engine.session.send(`-data-evaluate-expression ${expression}`).catch((error) => error);
    await engine.close();
    return { on: selection?.thread.kind, code: source?.text.split('\n')[line - 1].trim(), value: value.fields?.value };
  };
  const [cupy, numba, torch] = await Promise.all([
    stopIn('cupy_scale.py', 'cupy', 'scale', 'factor'),
    stopIn('numba_square.py', 'numba', 'numba_square.py:10', 'index'),
    stopIn('torch_extension.py', 'torch', 'torch_extension.cu:4', 'offset'),
  ]);
  soft(cupy).toEqual({ on: 'gpu', code: 'int index = threadIdx.x;', value: '3' });
  soft(numba).toEqual({ on: 'gpu', code: 'data[index] = value * value', value: '0' });
  soft(torch).toEqual({ on: 'gpu', code: 'data[index] += offset;', value: '7' });
});

test('a Triton breakpoint, a Triton fault and a PyTorch assertion in the window', async ({ gpu }) => {
  const script = gpu.source('triton_add.py');
  const [stepping, faulting, asserting] = await Promise.all([
    gpu.window([script]),
    gpu.window(['--args', 'python3', script, 'fault']),
    gpu.window([gpu.source('torch_assert.py')]),
  ]);
  const banner = (window) => window.page.getByRole('region', { name: 'What went wrong' });
  const run = async (window) => {
    await window.until('ready');
    await window.step('F5');
  };

  const breakInKernel = async () => {
    const source = new SourceView(stepping);
    await stepping.until('ready');
    await expect(source.root).toContainText('tl.store');
    await source.clickGutter(13);
    await source.clickGutter(16);
    await run(stepping);
    await source.expectLine(13);
    await soft(stepping.panel('breakpoints').getByRole('row')).toHaveText([/:13.*bound/, /:16.*cannot bind/]);
    await soft(stepping.panel('stack').locator('[aria-current]')).toHaveText(/add\s*triton_add.py:13/);
    await stepping.screenshot('triton-breakpoint');
  };
  const findFault = async () => {
    await run(faulting);
    await soft(banner(faulting)).toContainText('triton_add.py:12');
    await faulting.screenshot('triton-fault');
  };
  const findAssertion = async () => {
    await run(asserting);
    await soft(banner(asserting)).toContainText('out of bounds');
    await asserting.screenshot('torch-assertion');
  };
  const outcomes = await Promise.allSettled([breakInKernel(), findFault(), findAssertion()]);
  expect(outcomes.filter(({ status }) => status === 'rejected')).toEqual([]);
});

import { evaluate } from '../../main/engine/expressions';
import { expect, gpuThread, test } from '../support/gpu';

test('a kernel stops at a breakpoint, and each thread has its own values', async ({ gpu }) => {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('tour.cu') });
  await engine.session.send('-break-insert -f tour.cu:37');
  const { selection } = await engine.go();
  expect(selection.frame).toMatchObject({ file: gpu.source('tour.cu'), line: 37 });

  const row = (thread) => engine.session.stop.read({ thread, frame: 0 }, (tx) => evaluate(tx.send, 'row'));
  expect(await row(gpuThread([1, 2, 0], [5, 3, 0]))).toEqual({ state: 'available', text: '35' });
  expect(await row(gpuThread([0, 0, 0], [0, 1, 0]))).toEqual({ state: 'available', text: '1' });

  await engine.session.send('-break-delete');
  expect((await engine.go()).exit).toMatchObject({ code: 0 });
});

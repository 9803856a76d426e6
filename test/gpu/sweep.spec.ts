import { runConsoleCommand } from '../../protocol/console';
import { compareThreads } from '../../protocol/pins';
import { stackFrames } from '../../protocol/session';
import { gpu as thread } from '../support/engine';
import { expect, test } from '../support/gpu';
import { layersMeanings } from '../support/layers';
import { sweep, textsOf } from '../support/sweeps';

const [BLOCKS, THREADS] = [128, 256];

test('a snapshot gives the values of every frame in every thread', { tag: '@live' }, async ({ gpu }) => {
  const program = await gpu.build('layers.cu');
  const engine = await gpu.engine().open({ kind: 'launch', program, args: [`${BLOCKS}`, `${THREADS}`] });
  await engine.call(runConsoleCommand, { line: 'break layers.cu:36' });
  await engine.go();
  const sent = [];
  engine.session.gdb.on('traffic', (direction, line) => direction === 'sent' && sent.push(line));
  const snapshots = () => sent.filter((line) => line.includes('gcore')).length;
  const stop = engine.state.stop.id;
  const own = thread(0, 2);
  const { frames } = await engine.call(stackFrames, { stop, thread: own });
  const meanings = layersMeanings(frames, THREADS);
  const scopeOf = (frame) => ({ scope: { thread: own, frame } });
  /** The first few threads whose text is not the expected one. */
  const wrong = (texts, count, textOf) =>
    Array.from({ length: count }, (_, id) => [id, texts[id], textOf(id)])
      .filter(([, text, expected]) => text !== expected)
      .slice(0, 3);

  // One warp is left to cuda-gdb.
  for (const [frame, expression, textOf] of meanings.filter(([, text]) => /^(depth|id|inner|particle)$/.test(text))) {
    const texts = textsOf(await sweep(engine, expression, { kind: 'warp', thread: own }, scopeOf(frame)));
    expect.soft(wrong(texts, 32, textOf), `${expression} in frame ${frame} of a warp`).toEqual([]);
  }
  await expect.soft(sweep(engine, 'idd', { kind: 'all' }, scopeOf(0))).rejects.toThrow(/No symbol "idd"/);
  expect.soft(snapshots()).toBe(0);

  for (const [frame, expression, textOf] of meanings) {
    const texts = textsOf(await sweep(engine, expression, { kind: 'all' }, scopeOf(frame)));
    expect.soft(wrong(texts, BLOCKS * THREADS, textOf), `${expression} in frame ${frame}`).toEqual([]);
  }
  expect.soft(snapshots()).toBe(1);

  const second = frames.filter((frame) => frame.function === 'descend')[1].level;
  const { functions } = await engine.call(compareThreads, { stop, threads: [own, thread(0, 3)], ...scopeOf(second) });
  const { values } = functions.find(({ name }) => name === 'descend').rows.find(({ name }) => name === 'depth');
  expect(values.map((value) => value?.text)).toEqual(['1', '1']);
});

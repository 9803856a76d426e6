import { once } from 'node:events';
import { expect, test } from 'vitest';
import { parsePlace } from '../../common/breakpoint-text';
import { readMemory } from '../../main/engine/backends/cuda-gdb/memory/read';
import { findResidentThreads } from '../../main/engine/inspect/threads/resident-threads';
import { addBreakpoint, removeBreakpoints } from '../../protocol/breakpoints';
import { listHostThreads } from '../../protocol/focus';
import { select, stackFrames } from '../../protocol/session';
import { evaluateExpression } from '../../protocol/variables';
import { gpu } from '../support/engine';
import { buildHostProgram, dumpPath, lineOf } from '../support/files';
import { relay } from '../support/sshd';
import { sweep, textsOf } from '../support/sweeps';
import { newEngine } from '../support/vitest';

const connection = { kind: 'prefix', command: relay(50) };

/** The commands of `work`, in the bursts between which it waited for an answer. */
async function bursts({ session }, work) {
  const sent = [];
  let previous;
  const listener = (direction, line) => {
    if (direction === 'sent' && previous !== 'sent') sent.push([]);
    if (direction === 'sent') sent.at(-1).push(line.replace(/^\d+/, ''));
    previous = direction;
  };
  session.gdb.on('traffic', listener);
  await work();
  session.gdb.off('traffic', listener);
  return sent;
}

test('a value across the selected warp takes two round trips, in any block', async () => {
  const engine = await newEngine().open({ kind: 'dump', path: dumpPath('frozen'), connection });
  await findResidentThreads(engine.session.stop);
  for (const first of [0, 64]) {
    const thread = gpu(first ? 1 : 2, first);
    await engine.call(select, { stop: engine.state.stop.id, thread });
    const trips = await bursts(engine, async () => {
      const texts = textsOf(await sweep(engine, 'square', { kind: 'warp', thread }, engine.here()));
      expect(texts[3]).toBe(String((first + 3) ** 2));
    });
    expect(trips.length).toBeLessThanOrEqual(2);
  }
});

test('a step waits neither for a query under way nor for the focus to return, and moves the selected thread', async () => {
  const program = buildHostProgram('host.cpp');
  const engine = await newEngine().open({ kind: 'launch', program, args: ['idle'], connection });
  const place = parsePlace(`host.cpp:${lineOf('host.cpp', 'idle')}`);
  const { id } = await engine.call(addBreakpoint, { place });
  const { stop, selection } = await engine.go();
  await engine.call(removeBreakpoints, { ids: [id] });
  const other = (await engine.call(listHostThreads, { stop: stop.id })).find(({ id }) => id !== selection.thread.id);
  const asked = engine.call(stackFrames, { stop: stop.id, thread: { kind: 'host', id: other.id } });
  const refused = expect(asked).rejects.toMatchObject({ code: 'stale' });
  const [first] = await bursts(engine, async () => {
    await once(engine.session.gdb, 'traffic');
    await engine.go('over');
  });
  await refused;
  expect(first.filter((command) => /^-(thread-select|exec-)/.test(command))).toEqual([
    `-thread-select ${other.id}`,
    `-thread-select ${selection.thread.id}`,
    '-exec-next',
  ]);
  expect(engine.state.selection).toMatchObject({ thread: selection.thread, frame: { line: selection.frame.line - 1 } });
});

test('a memory read that a step overtakes leaves no file for the next one to trip over', async () => {
  const engine = await newEngine().open({ kind: 'launch', program: buildHostProgram('host.cpp'), args: ['values'] });
  await engine.call(addBreakpoint, { place: parsePlace(`host.cpp:${lineOf('host.cpp', 'inner')}`) });
  await engine.go();
  const { value } = await engine.call(evaluateExpression, {
    ...engine.here(),
    expression: '(unsigned long)&big[123456]',
  });
  const read = () =>
    readMemory(engine.session.stop, engine.here().scope, { space: 'host', address: BigInt(value.text) }, 4);
  await read();
  // Holds the next read back inside cuda-gdb.
  const held = engine.session.gdb.send('-interpreter-exec console "shell sleep 0.5"');
  const overtaken = expect(read()).rejects.toMatchObject({ code: 'stale' });
  await new Promise((done) => engine.session.gdb.on('traffic', (_, line) => line.includes('append binary') && done()));
  await engine.go('over');
  await Promise.all([held, overtaken]);
  expect([...(await read()).bytes]).toEqual([42, 0, 0, 0]);
});

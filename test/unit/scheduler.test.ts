import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MiError } from '../../gdbmi/client';
import { DebuggerFocus } from '../../main/engine/backends/cuda-gdb/focus';
import { Scheduler } from '../../main/engine/control/scheduler';
import { Stop } from '../../main/engine/control/stop';
import { gpu } from '../support/engine';

const THREADS = 4;

/** Acts on commands in order, as cuda-gdb does, and answers when `later` says. Thread 4 is refused; thread 5 is ignored without an error. */
function fakeDebugger(later) {
  let [thread, frame] = [0, 0];
  return (command) => {
    const wanted = /thread \((\d+)/.exec(command)?.[1];
    if (wanted === '4')
      return later(Promise.resolve()).then(() => Promise.reject(new MiError('Invalid coordinates', command)));
    if (wanted && wanted < THREADS) [thread, frame] = [Number(wanted), 0];
    if (command.startsWith('-stack-select-frame')) frame = Number(command.at(-1));
    if (command.startsWith('-cuda-info')) frame = 0;
    const CudaFocus = {
      device: '0',
      sm: '0',
      warp: '0',
      lane: `${thread}`,
      kernel: '0',
      grid: '1',
      blockIdx: '(0,0,0)',
      threadIdx: `(${thread},0,0)`,
    };
    return later(Promise.resolve({ fields: { CudaFocus }, output: `${thread}/${frame}` }));
  };
}

const job = fc.record({
  kind: fc.constantFrom('read', 'sweep', 'table', 'cancelled'),
  thread: fc.nat(5),
  frame: fc.nat(2),
  priority: fc.constantFrom('control', 'visible', 'bulk', 'idle'),
});

test('under any interleaving a read sees its own scope or fails', async () => {
  await fc.assert(
    fc.asyncProperty(fc.scheduler(), fc.array(job, { maxLength: 25, size: 'max' }), async (order, jobs) => {
      const send = fakeDebugger((reply) => order.schedule(reply));
      const stop = new Stop(
        { state: {} },
        {},
        {},
        {
          gdb: { send, version: '13.1' },
          scheduler: new Scheduler(),
          focus: new DebuggerFocus(),
        },
      );
      const run = async ({ kind, thread, frame, priority }) => {
        await order.schedule(Promise.resolve());
        if (kind === 'table') return stop.exclusive((tx) => tx.send('-cuda-info-lanes'), { priority });
        if (kind === 'sweep') {
          const visits = await stop.exclusive(
            (tx) => Promise.allSettled([thread, 4, 1, 5, frame].map((at) => tx.visit(gpu(0, at), ['-look']))),
            { priority },
          );
          const seen = visits.map(({ value }) => value?.replies[0].value.output);
          return expect(seen).toEqual([
            thread < THREADS ? `${thread}/0` : undefined,
            undefined,
            '1/0',
            undefined,
            `${frame}/0`,
          ]);
        }
        const request = new AbortController();
        if (kind === 'cancelled') order.schedule(Promise.resolve()).then(() => request.abort());
        const twice = async (tx) => [(await tx.send('-look')).output, (await tx.send('-look')).output];
        const seen = await stop
          .read({ thread: gpu(0, thread), frame }, twice, { priority, signal: request.signal })
          .catch((error) => error);
        if (seen.name === 'AbortError') expect(kind).toBe('cancelled');
        else if (thread >= THREADS) expect(seen.code).toBe('no-such-thread');
        else expect(seen).toEqual([`${thread}/${frame}`, `${thread}/${frame}`]);
      };
      await order.waitFor(Promise.all(jobs.map(run)));
    }),
    { seed: 7, numRuns: 300 },
  );
});

test('waiting jobs go by priority, and a stop that ends takes its queue along', async () => {
  const scheduler = new Scheduler();
  const ending = new AbortController();
  const ran = [];
  const add = (priority, signal) => scheduler.run({ priority, signals: [signal] }, async () => ran.push(priority));
  const jobs = [add('bulk'), add('idle'), add('visible', ending.signal), add('bulk'), add('visible'), add('control')];
  ending.abort();
  await Promise.allSettled(jobs);
  expect(ran).toEqual(['bulk', 'control', 'visible', 'bulk', 'idle']);
});

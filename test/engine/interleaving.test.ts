import { once } from 'node:events';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readConsole, runConsoleCommand } from '../../protocol/console';
import { isAbandoned } from '../../protocol/errors';
import { describeTensor, tensorElement } from '../../protocol/memory';
import { select, stackFrames } from '../../protocol/session';
import { evaluateExpression } from '../../protocol/variables';
import { gpu } from '../support/engine';
import { readingsOf, sweep } from '../support/sweeps';
import { newEngine } from '../support/vitest';

const OPERATIONS = Number(process.env.WARPLENS_TEST_OPERATIONS ?? 10_000);
const SEED = Number(process.env.WARPLENS_TEST_SEED ?? 1);
const IN_FLIGHT = 6;

/** What frozen.cu has computed in each thread. All but `square` differ in every one of the 1,024. */
const idOf = ({ block, thread }) => block[0] * 128 + thread[0];
const KNOWN = {
  id: idOf,
  square: ({ thread }) => thread[0] ** 2,
  'window[2]': (thread) => idOf(thread) + 1,
  'partial[threadIdx.x]': ({ block, thread }) => 1000 * block[0] + thread[0],
};

const weighted = (weights) =>
  fc.constantFrom(...Object.entries(weights).flatMap(([item, weight]) => Array(weight).fill(item)));
const operation = fc.record({
  kind: weighted({
    focus: 40,
    selected: 50,
    evaluate: 40,
    memory: 40,
    warp: 20,
    block: 1,
    missing: 5,
    move: 2,
    print: 2,
  }),
  block: fc.nat(7),
  // Warp 1 is where threads stand at different depths.
  thread: fc.oneof(fc.nat(127), fc.integer({ min: 32, max: 63 })),
  expression: fc.constantFrom(...Object.keys(KNOWN)),
  /** After how many lines from cuda-gdb it is cancelled. */
  cancelAfter: fc.option(fc.nat(12), { freq: 2, nil: undefined }).map((lines) => (lines % 3 === 0 ? lines : undefined)),
});

test(`${OPERATIONS} interleaved operations give no value under the wrong thread`, { timeout: 1_200_000 }, async () => {
  const engine = await newEngine().openDump('frozen');
  const tally = { checked: 0, abandoned: 0, wrong: [] };
  const check = (what, thread, got, wanted) => {
    tally.checked++;
    if (String(got) !== String(wanted))
      tally.wrong.push(`${what} in ${thread.block[0]}/${thread.thread[0]}: ${got}, not ${wanted}`);
  };
  const inKernel = async (stop, thread, options) => {
    const { frames } = await engine.call(stackFrames, { stop, thread }, options);
    return { stop, scope: { thread, frame: frames.at(-1).level } };
  };
  const evaluate = async (where, expression, options) =>
    (await engine.call(evaluateExpression, { ...where, expression }, options)).value.text;
  const sweepOver = (kind) => async (_, thread, expression, options) => {
    // What has come before a cancellation must be right too.
    let result;
    const onUpdate = (partial) => {
      result = partial;
    };
    await sweep(engine, expression, { kind, thread }, { ...options, scope: engine.here().scope, onUpdate }).finally(
      () => {
        for (const reading of result ? readingsOf(result) : [])
          check(`sweep of ${expression}`, reading.thread, reading.value.text, KNOWN[expression](reading.thread));
      },
    );
  };

  let marks = 0;
  const actions = {
    async focus(stop, thread) {
      check('focus', thread, idOf((await engine.call(select, { stop, thread })).thread), idOf(thread));
    },
    async selected(_stop, _thread, _expression, options) {
      const here = engine.here();
      check(
        'the selection',
        here.scope.thread,
        await evaluate(here, 'blockIdx.x * 128 + threadIdx.x', options),
        idOf(here.scope.thread),
      );
    },
    async evaluate(stop, thread, expression, options) {
      check(
        expression,
        thread,
        await evaluate(await inKernel(stop, thread, options), expression, options),
        KNOWN[expression](thread),
      );
    },
    async memory(stop, thread, expression, options) {
      const [array, element, known] = expression.startsWith('partial')
        ? ['partial', thread.thread[0], expression]
        : ['window', 2, 'window[2]'];
      const { tensor } = await engine.call(
        describeTensor,
        { ...(await inKernel(stop, thread, options)), expression: array, view: {} },
        options,
      );
      check(
        array,
        thread,
        Number((await engine.call(tensorElement, { ...tensor, element }, options)).value.text),
        KNOWN[known](thread),
      );
    },
    warp: sweepOver('warp'),
    block: sweepOver('block'),
    /** After a failed switch, cuda-gdb would answer for the thread before. */
    async missing(stop, { block, thread }) {
      const nobody = gpu(block[0], thread[0] + 128);
      const outcome = await evaluate({ stop, scope: { thread: nobody, frame: 0 } }, 'threadIdx.x').catch((error) => {
        if (isAbandoned(error)) throw error;
        return error.code;
      });
      check('a thread outside the block', nobody, outcome, 'no-such-thread');
    },
    move: (_, { block, thread }) =>
      engine.call(runConsoleCommand, { line: `cuda block ${block[0]} thread ${thread[0]}` }),
    /** The console speaks of the selection, wherever other work has left cuda-gdb's focus. */
    async print() {
      const mark = ++marks;
      let thread;
      const note = (direction, line) => {
        if (direction === 'sent' && line.includes(`mark ${mark}:`)) thread = engine.state.selection.thread;
      };

      engine.session.gdb.on('traffic', note);
      await engine.call(runConsoleCommand, { line: `printf "mark ${mark}:%d\\n", blockIdx.x * 128 + threadIdx.x` });
      engine.session.gdb.off('traffic', note);
      const lines = await engine.call(readConsole, { count: 200 });
      const printed = lines.findLast(({ kind, text }) => kind === 'output' && text.includes(`mark ${mark}:`));
      check('the console', thread, /:(\d+)/.exec(printed?.text.split(`mark ${mark}`)[1])?.[1], idOf(thread));
    },
  };

  async function perform({ kind, block, thread, expression, cancelAfter }) {
    const cancel = new AbortController();
    let lines = 0;
    const countDown = (direction) => direction === 'received' && lines++ === cancelAfter && cancel.abort();
    engine.session.gdb.on('traffic', countDown);
    try {
      await actions[kind](engine.state.stop.id, gpu(block, thread), expression, { signal: cancel.signal });
    } catch (error) {
      if (!isAbandoned(error)) throw error;
      tally.abandoned++;
      // A console command has ended the stop, and the next is not there until it has answered.
      while (engine.session.stop.signal.aborted) await once(engine.session, 'stopped');
    } finally {
      engine.session.gdb.off('traffic', countDown);
    }
  }

  const queue = fc.sample(operation, { seed: SEED, numRuns: OPERATIONS, unbiased: true });
  const work = async () => {
    while (queue.length > 0) await perform(queue.pop());
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, work));
  console.log(
    `${OPERATIONS} operations: ${tally.checked} values checked, ${tally.abandoned} operations cancelled or overtaken`,
  );
  expect(tally.wrong.slice(0, 10)).toEqual([]);
  expect(tally.checked).toBeGreaterThan(OPERATIONS);
  expect(tally.abandoned).toBeGreaterThan(OPERATIONS / 50);
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { diagnoseTrace } from '../../main/engine/diagnose/rules/trace';
import { describeAllocation } from '../../main/engine/record/arguments';
import { encodeRecord, RECORD } from '../../main/engine/record/format';
import { incompleteReason } from '../../main/engine/record/gaps';
import { newNotes } from '../../main/engine/record/notes';
import { suspectLaunches } from '../../main/engine/record/suspects';
import { marksOf } from '../../main/engine/record/timeline';
import { Trace } from '../../main/engine/record/trace';
import { root } from '../support/files';

const functions = [...readFileSync(join(root, 'tracer/functions.c'), 'utf8').matchAll(/\{"(cu\w+)", "([^"]*)"/g)];

/** A trace to which calls are added as the tracer would log them. `enter` gives the function that returns from one. */
function newRun() {
  const trace = new Trace(newNotes('test', 'plain'));
  const put = (...record) => trace.append(encodeRecord(...record));
  for (const [id, [, ...texts]] of functions.entries()) {
    for (const [at, text] of texts.entries()) put(RECORD.text, [2 * id + at + 2, text.length], Buffer.from(text));
    put(RECORD.function, [id, 2 * id + 2, 2 * id + 3, 0]);
  }
  let now = 0n;
  const enter = (name, words = [], thread = 1) => {
    const call = trace.calls;
    const head = [thread, 0, ++now, functions.findIndex(([, known]) => known === name), trace.launches.length];
    if (name === 'cuLaunchKernel') put(RECORD.launch, [...head, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, BigInt(words[0])]);
    else put(RECORD.call, [...head, ...words.map(BigInt)]);
    return (result = 0, outputs = []) => put(RECORD.return, [call, result, ++now, ...outputs.map(BigInt)]);
  };
  return { trace, enter };
}

const launch = (stream, thread) => ['cuLaunchKernel', [stream], thread];

function suspectsAfter(calls, { trace, enter } = newRun()) {
  for (const [name, words, thread, outputs] of calls) enter(name, words, thread)(0, outputs);
  enter('cuCtxSynchronize')(700);
  return suspectLaunches(trace).map((call) => trace.launchOf(call).number);
}

const create = (stream, flags) => ['cuStreamCreate', [0, flags], 1, [stream]];
const allocate = (address) => ['cuMemAlloc', [0, 64], 1, [address, 0xc0, 0]];
const sync = (stream) => ['cuStreamSynchronize', [stream]];
const handOver = (from, to) => [
  ['cuEventRecord', [0xe, from]],
  ['cuStreamWaitEvent', [to, 0xe, 0]],
];
const twoContexts = [0xc0, 0xc1].flatMap((context) => [['cuCtxCreate', [0], 1, [context]], launch(0)]);
const capture = (calls) => [['cuStreamBeginCapture', [0x50]], ...calls, ['cuStreamEndCapture', [0x50, 0]]];

test.each([
  ['a stream that waited for an event', [launch(0x50), ...handOver(0x50, 0x60), launch(0x50), sync(0x60)], [1]],
  ['a chain of them', [launch(0x50), ...handOver(0x50, 0x60), ...handOver(0x60, 0x70), sync(0x70)], []],
  ['an event in a stream alone', [launch(0x50), ...handOver(0x50, 0x60)], [0]],
  ['a stream before it waited', [launch(0x50), sync(0x60), ...handOver(0x50, 0x60)], [0]],
  ['a stream that waited only in a graph', [launch(0x50), ...capture(handOver(0x50, 0x60)), sync(0x60)], [0]],
  ['a new stream with an old handle', [create(0x50, 1), launch(0x50), create(0x50, 1), sync(0x50)], [0]],
  ['another context, by name', [...twoContexts, ['cuCtxSynchronize', [0xc0]]], [1]],
  ['the current context', [...twoContexts, ['cuCtxSynchronize', [0]]], [0]],
  ['cuMemcpy to the host', [allocate(0x1000), launch(0), ['cuMemcpy', [8, 0x1000, 4]]], []],
  ['cuMemcpy within the device', [allocate(0x1000), launch(0), ['cuMemcpy', [0x1010, 0x1000, 4]]], [0]],
  [
    'cuMemcpy to another process',
    [allocate(0x1000), ['cuIpcOpenMemHandle', [0], 1, [0x9000]], launch(0), ['cuMemcpy', [0x9010, 0x1000, 4]]],
    [0],
  ],
  ['a copy from the host', [launch(0), ['cuMemcpyHtoD', [8, 8, 8]]], []],
  ['a copy of nothing', [launch(0), ['cuMemcpyDtoH', [8, 8, 0]]], [0]],
  [
    'a copy behind the blocking streams',
    [create(0x50, 0), create(0x60, 1), launch(0x50), launch(0x60), ['cuMemcpyDtoH', [8, 8, 8]]],
    [1],
  ],
  ['a blocking stream behind the default one', [create(0x50, 0), launch(0), launch(0x50), launch(0), sync(0x50)], [2]],
  ['nothing', [launch(0), launch(0x50)], [1, 0]],
  ['the context', [launch(0), launch(0x50), ['cuCtxSynchronize'], launch(0)], [2]],
  ['one stream', [launch(0x50), launch(0x60), ['cuStreamSynchronize', [0x50]], launch(0x50)], [2, 1]],
  ['a copy to the host', [launch(1), launch(0x50), ['cuMemcpyDtoH', [8, 8, 8]], launch(0)], [2, 1]],
  ['a copy that only queues', [launch(0), ['cuMemcpyDtoHAsync', [8, 8, 8, 0]]], [0]],
  ['an event', [launch(0x50), ['cuEventRecord', [0xe, 0x50]], launch(0x50), ['cuEventSynchronize', [0xe]]], [1]],
  ['a thread’s own stream', [launch(2, 1), launch(2, 2), ['cuStreamSynchronize', [2], 2]], [0]],
])('a fault is not blamed on launches that ended well: waiting for %s', (_, calls, suspects) => {
  expect(suspectsAfter(calls)).toEqual(suspects);
});

test('waiting for one device clears no launch on another', () => {
  const run = newRun();
  for (const device of [0, 1]) run.enter('cuMemAlloc', [0, 64])(0, [0x1000 << device, 0xc0 + device, device]);
  const on = (device) => ['cuCtxSetCurrent', [0xc0 + device]];
  expect(suspectsAfter([on(0), launch(0), on(1), launch(0), ['cuCtxSynchronize'], on(0)], run)).toEqual([0]);
});

test('a full log blames no launch, since the guilty one may have been dropped', () => {
  const run = newRun();
  run.trace.droppedCalls = 1;
  expect(suspectsAfter([launch(0)], run)).toEqual([]);
  expect(diagnoseTrace(run.trace)[0]).toMatchObject({ summary: expect.stringMatching(/^An earlier kernel/) });
});

test.each([226, 721])('error %i is a kernel’s fault, which later calls only repeat', (code) => {
  const { trace, enter } = newRun();
  enter(...launch(0))();
  enter('cuCtxSynchronize')(code);
  enter('cuMemFree', [8])(code);
  expect(diagnoseTrace(trace)).toMatchObject([{ summary: expect.stringMatching(/^Launch 0.*only reports it/) }]);
});

test('a trace that was saved from the debugger tells its fault, and that the program had not ended', () => {
  const { trace, enter } = newRun();
  trace.notes.origin = 'debugged';
  trace.notes.stops.push({ after: 0, label: 'Warp Illegal Address', finding: true });
  expect([diagnoseTrace(trace), incompleteReason(trace)]).toEqual([[], undefined]);
  trace.saved = true;
  expect(diagnoseTrace(trace)).toMatchObject([{ summary: 'Warp Illegal Address.' }]);
  expect(incompleteReason(trace)).toContain('before the program ended');
  enter('cuCtxSynchronize')(700);
  expect(diagnoseTrace(trace)).toMatchObject([{ kind: 'illegal-address' }]);
});

test('memory that another thread is given while the free is still returning stays live', () => {
  const { trace, enter } = newRun();
  enter('cuMemAlloc', [0, 64])(0, [0x10000, 1, 0]);
  const freed = enter('cuMemFree', [0x10000]);
  enter('cuMemAlloc', [0, 128], 2)(0, [0x10000, 1, 0]);
  freed();
  expect(trace.allocations.all.map((one) => describeAllocation(trace, one))).toMatchObject([
    { bytes: 64, state: 'freed', freedBy: 1 },
    { bytes: 128, state: 'live' },
  ]);
  expect(trace.allocations.liveBytes).toBe(128);
});

test('a stop past the end of a cut-off trace is not marked', () => {
  const { trace, enter } = newRun();
  enter('cuInit', [0])();
  trace.notes.stops.push({ after: 1, label: 'kept', finding: false }, { after: 9, label: 'lost', finding: false });
  expect(marksOf(trace).map(({ label }) => label)).toEqual(['kept']);
});

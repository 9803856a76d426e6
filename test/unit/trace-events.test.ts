import { expect, test } from 'vitest';
import { decodeMessage } from '../../main/engine/backends/cuda-gdb/messages';
import { DebuggerEvents } from '../../main/engine/record/events';
import { newNotes } from '../../main/engine/record/notes';
import { tableRows } from '../../main/engine/record/tables';
import { Trace } from '../../main/engine/record/trace';

function rowsAfter(lines, filter = '') {
  const trace = new Trace(newNotes('test', 'events'));
  const events = new DebuggerEvents(trace);
  for (const line of lines) events.hear(decodeMessage(`${line}\n`));
  events.placeMessages();
  return tableRows(trace, { trace: trace.id, table: 'launches', filter, failedOnly: false }, 0, 100).rows;
}

const MATMUL = '[Launch of CUDA Kernel 0 (matmul<16><<<(4,4,1),(16,16,1)>>>) on Device 0, level 0]';
const LAMBDA = '(anonymous namespace)::each<int, f(int)::{lambda(long)#1}>';

test('launch events give the name, grid, block and device, whatever the name holds', () => {
  const lines = [MATMUL, `[Launch of CUDA Kernel 7 (${LAMBDA}<<<(64,1,1),(1,2,3)>>>) on Device 1, level 0]`];
  expect(rowsAfter(lines).map((row) => row.call.launch)).toEqual([
    { number: 0, kernel: 'matmul<16>', grid: [4, 4, 1], block: [16, 16, 1], device: 0, status: 'launched' },
    { number: 7, kernel: LAMBDA, grid: [64, 1, 1], block: [1, 2, 3], device: 1, status: 'launched' },
  ]);
  expect(rowsAfter(lines, 'LAMBDA each')).toHaveLength(1);
});

test('a failed launch, told three times, is one row with the driver’s reason', () => {
  const failure =
    'warning: Cuda Runtime API error detected: cudaLaunchKernel returned cudaErrorInvalidValue(CUresult=1): invalid argument';
  const rows = rowsAfter([
    MATMUL,
    'warning: Cuda Driver error detected: Block dimensions of (2048,1,1) exceed the maximum',
    'warning: Cuda Driver error detected: Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuLaunchKernel',
    failure,
    failure,
    MATMUL,
  ]);
  expect(rows.map((row) => row.call.launch.status)).toEqual(['launched', 'never-ran', 'launched']);
  expect(rows[1].call).toMatchObject({ explanation: expect.stringContaining('(2048,1,1)'), firstCause: true });
  expect(rows[1].call.launch.block).toBeUndefined();
});

test('failures that the runtime deals with are folded and raise no alarm; other messages keep their place', () => {
  const probe = [
    'warning: Cuda Driver error detected: No CUDA context is current to the calling thread',
    'warning: Cuda Driver error detected: Returning 201 (CUDA_ERROR_INVALID_CONTEXT) from cuCtxGetDevice_v2',
  ];
  const rows = rowsAfter([
    ...probe,
    ...probe,
    'warning: Cuda Driver warning detected: Something is deprecated',
    MATMUL,
    'warning: Cuda API error detected: cudaFree returned (0x1)',
  ]);
  expect(rows).toMatchObject([
    { repeats: 2, call: { name: 'cuCtxGetDevice', result: 201, verdict: 'handled' } },
    { message: 'Something is deprecated' },
    { call: { launch: { number: 0 } } },
    { call: { name: 'cudaFree', result: 1, verdict: 'failed' } },
  ]);
});

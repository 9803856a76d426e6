import { expect, test } from 'vitest';
import { arrangeFindings } from '../../main/engine/diagnose/arrange';
import { ApiLog } from '../../main/engine/diagnose/evidence/api-log';
import { diagnoseApiErrors } from '../../main/engine/diagnose/rules/failed-call';

function logOf(calls) {
  const log = new ApiLog();
  for (const [call, code, line = 7] of calls)
    log.add({ call, code }, [{ function: call }, { function: 'main', file: '/src/k.cu', line }]);
  return log;
}
const diagnose = (calls, failed = false) => diagnoseApiErrors(logOf(calls), { faulted: false, failed });
const alarms = (findings) => findings.filter(({ note }) => !note);
const [launch, fetch, peek] = ['cudaLaunchKernel', 'cudaGetLastError', 'cudaPeekAtLastError'].map((call) => [call, 1]);

test.each([
  ['a refused launch that is fetched each time', 0, [launch, fetch, launch, fetch]],
  ['a refused launch that nobody fetches', 1, [launch]],
  ['two refusals, of which one is fetched twice', 1, [launch, launch, peek, fetch]],
  ['a launch without code for the GPU, though fetched', 1, [launch, fetch].map(([call]) => [call, 209])],
  ['asking for a peer that is not there', 0, [['cudaDeviceEnablePeerAccess', 101]]],
  ['a copy that fails unnoticed', 1, [['cudaMemcpy', 1]]],
  ['a fault that a query reports, and the program fetches', 1, ['cudaStreamQuery', fetch[0]].map((one) => [one, 721])],
])('%s makes %i findings', (_, count, calls) => {
  expect(alarms(diagnose(calls))).toHaveLength(count);
});

test('a fetched error is a finding if the program then fails', () => {
  expect(alarms(diagnose([launch, fetch], true))).toMatchObject([{ kind: 'failed-launch' }]);
});

test('handled errors in many places do not crowd out one that is not', () => {
  const probes = Array.from({ length: 300 }, (_, line) => ['cudaMalloc', 2, line + 1]);
  expect(alarms(diagnose([...probes, ['cudaMemcpy', 1, 900]]))).toMatchObject([{ location: { line: 900 } }]);
});

test('cuda-gdb is not silenced between a failure and its fetch, unless errors go unfetched', () => {
  expect(
    [
      [launch, fetch, launch],
      [launch, fetch],
      [launch, launch],
    ].map((calls) => logOf(calls).fetchIsDue),
  ).toEqual([true, false, false]);
});

const traced = (handled, more = {}) => ({
  kind: 'failed-launch',
  summary: '',
  advice: '',
  evidence: [],
  api: { call: 'cuLaunchKernel', code: 1, handled },
  ...more,
});

test('a retry that the tracer saw excuses a launch, unless the program is known not to have noticed', () => {
  const retried = [traced(true, { note: true })];
  const driverCalls = diagnose([['cuLaunchKernel', 1]]);
  expect(alarms(driverCalls)).toHaveLength(1);
  expect(alarms(arrangeFindings([driverCalls, retried]))).toEqual([]);
  expect(alarms(arrangeFindings([driverCalls, [...retried, traced(undefined, { note: true })]]))).toHaveLength(1);
  expect(alarms(arrangeFindings([diagnose([launch]), retried]))).toHaveLength(1);
});

test('a fetched launch is a note, unless the tracer saw no kernel run in its place', () => {
  const fetched = diagnose([launch, fetch]);
  expect(alarms(arrangeFindings([fetched, [traced(undefined)]]))).toEqual([]);
  expect(alarms(arrangeFindings([fetched, [traced(false)]]))).toHaveLength(1);
});

test('once cuda-gdb keeps quiet, a failed copy and a fault are still findings', () => {
  const log = Object.assign(new ApiLog(), { quiet: true });
  for (const [code, call] of [
    [201, 'cuCtxGetDevice'],
    [1, 'cuMemcpyHtoD_v2'],
    [700, 'cuCtxSynchronize'],
  ])
    log.hear({ kind: 'driver-failure', call, code });
  const found = alarms(diagnoseApiErrors(log, { faulted: false, failed: false }));
  expect(found.map(({ api }) => api.code)).toEqual([1, 700]);
});

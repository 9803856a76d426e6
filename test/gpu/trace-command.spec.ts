import { expect, test } from '../support/gpu';

test.describe.configure({ mode: 'parallel' });

test('a program that leaves by _exit keeps its GPU times', async ({ gpu }) => {
  const { code, json } = await gpu.warplens(['trace', '--timing', '--json', '--', await gpu.build('timed_exit.cu')]);
  expect({ code, warnings: json.warnings }).toEqual({ code: 0, warnings: [] });
  expect(json.totals.find(({ name }) => name === 'count')).toMatchObject({ count: 4 });
});

test('torch.profiler works in a timing run, and its kernels are in the totals', async ({ gpu }) => {
  const script = gpu.source('torch_profiler.py');
  const { code, json } = await gpu.warplens(['trace', '--timing', '--json', '--', 'python3', script]);
  expect(json.program.output).toContain('profiled 5\n');
  expect({ code, warnings: json.warnings }).toEqual({ code: 0, warnings: [expect.stringContaining('of its own')] });
  const { count, totalNs } = json.totals.find(({ name }) => name.includes('Mul'));
  expect(count).toBe(8);
  // The profiler's clock counts in other units, two or more to the nanosecond, which must not show in the totals.
  const ownNs = json.launches.findLast(({ gpuNs }) => gpuNs).gpuNs;
  expect(totalNs / count / ownNs).toBeCloseTo(1, 0);
});

test('a launch that was waited for through an event and a copy is no suspect', async ({ gpu }) => {
  const { code, json } = await gpu.warplens(['trace', '--json', '--', await gpu.build('joined_streams.cu')]);
  expect({ code, exitCode: json.program.exitCode }).toEqual({ code: 1, exitCode: 0 });
  expect(json.findings).toMatchObject([{ kind: 'illegal-address', kernel: 'stray', pid: json.pid }]);
  expect(json.calls.find(({ firstCause }) => firstCause).name).toBe('cuCtxSynchronize');
});

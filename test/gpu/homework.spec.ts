import { parsePlace } from '../../common/breakpoint-text';
import { addBreakpoint } from '../../protocol/breakpoints';
import { collectFindings } from '../../protocol/findings';
import { evaluateExpression } from '../../protocol/variables';
import { casePath, lineOf } from '../support/files';
import { expect, test } from '../support/gpu';
import { readingsOf, sweep } from '../support/sweeps';
import { readTensor } from '../support/tensors';

const line = (tag) => lineOf(casePath('homework.cu'), tag);

test("a beginner's mistakes are found from the command line", async ({ gpu }) => {
  const program = await gpu.build('homework.cu');
  const report = async (mode, ...options) => {
    const { code, json } = await gpu.warplens(['report', '--json', ...options, '--', program, mode]);
    return {
      code,
      others: json.findings
        .slice(1)
        .map(({ kind }) => kind)
        .join(),
      kind: json.findings[0]?.kind,
      line: json.findings[0]?.location?.line,
    };
  };
  const [right, hostPointer, noBarrier, wrongPitch] = await Promise.all([
    report('right'),
    report('host-pointer'),
    report('no-barrier', '--sanitize', 'racecheck'),
    report('wrong-pitch', '--sanitize', 'memcheck'),
  ]);
  expect.soft(right).toEqual({ code: 0, others: '' });
  expect.soft(hostPointer).toEqual({ code: 1, others: '', kind: 'illegal-address', line: line('fill') });
  expect.soft(noBarrier).toMatchObject({ code: 1, kind: 'race' });
  expect.soft([line('fill'), line('store')]).toContain(noBarrier.line);
  expect.soft(wrongPitch).toEqual({ code: 1, others: '', kind: 'illegal-address', line: line('store') });
});

test('a kernel’s fault and breakpoint are not lost to the failed launch that follows', async ({ gpu }) => {
  const program = await gpu.build('reduction.cu');
  const line = (tag) => lineOf(casePath('reduction.cu'), tag);
  const faulty = await gpu.engine().open({ kind: 'launch', program });
  expect.soft((await faulty.go()).stop?.reason).toBe('exception');
  expect.soft((await faulty.call(collectFindings, undefined))[0]?.location?.line).toBe(line('fill'));
  await faulty.close();

  const engine = await gpu.engine().open({ kind: 'launch', program, args: ['enough'] });
  await engine.call(addBreakpoint, { place: parsePlace(`reduction.cu:${line('store')}`) });
  const { selection } = await engine.go();
  expect(selection?.frame.line).toBe(line('store'));

  // cuda-gdb alone prints 0 for the last elements of an allocation of this size, and for those far past it.
  const value = async (expression) => (await engine.call(evaluateExpression, { ...engine.here(), expression })).value;
  const isOne = ({ state, text }) => state === 'available' && text === '1';
  expect.soft(await value('in[n / 2]')).toEqual({ state: 'available', text: '1' });
  for (const expression of ['in[n - 1]', 'in[n - 1] * in[0]'])
    expect.soft(isOne(await value(expression)), expression).toBe(true);
  expect.soft((await value('in[100 * n]')).state).toBe('unreadable');
  const lanes = readingsOf(await sweep(engine, 'in[n - 1]', { kind: 'warp', thread: selection.thread }, engine.here()));
  expect.soft(lanes.filter(({ value }) => isOne(value))).toHaveLength(32);
  const { values } = await readTensor(engine, 'in + n - 2', { shape: '2' });
  expect.soft(values.join()).toBe('1,1');
  await engine.go('over');
  expect.soft(isOne(await value('in[n - 1]'))).toBe(true);
});

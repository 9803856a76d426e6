import { casePath, lineOf } from '../support/files';
import { expect, test } from '../support/gpu';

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

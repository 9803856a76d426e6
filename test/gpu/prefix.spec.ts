import { expect, test } from '../support/gpu';

test('the tracer, the sanitizer, memory reads and the doctor work behind a prefix', { tag: '@live' }, async ({
  gpu,
}) => {
  const program = await gpu.build('faults.cu');
  const run = async (command, ...args) => (await gpu.warplens([command, '--json', '--via', 'env', ...args])).json;
  const [trace, race, fault, tensor, doctor] = await Promise.all([
    run('trace', '--', program, 'nan'),
    run('report', '--sanitize', 'racecheck', '--', program, 'race'),
    run('report', '--', program, 'out-of-bounds'),
    run('tensor', '--break', 'faults.cu:37', '--expr', 'data', '--shape', '1024', '--', program, 'nan'),
    run('doctor'),
  ]);
  expect.soft(trace.launches.map(({ kernel }) => kernel)).toEqual(['prepare', 'normalize']);
  expect.soft(race.findings[0]).toMatchObject({ kind: 'race' });
  expect
    .soft(fault.findings[0])
    .toMatchObject({ location: { line: 8 }, threads: [{ block: [2, 0, 0], thread: [101, 0, 0] }] });
  expect.soft(tensor).toMatchObject({ min: 0, max: 255 });
  expect.soft(doctor.checks.filter(({ status }) => status === 'problem')).toEqual([]);
});

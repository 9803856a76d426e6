import { expect, test } from '../support/gpu';

const COMMANDS = {
  report: ['report'],
  memcheck: ['report', '--sanitize', 'memcheck'],
  trace: ['trace'],
};

for (const [name, command] of Object.entries(COMMANDS))
  test(`${name} passes programs that handle their errors, and not one that misses its own`, async ({ gpu }) => {
    const programs = await Promise.all([
      gpu.build('correct_probing.cu', ['-O2', '-g', '-lineinfo', '-arch=native']),
      gpu.build('correct_autotune.cu', ['-O2', '-lineinfo', '-arch=native']),
      gpu.build('correct_odd.cu'),
      gpu.build('faults.cu'),
    ]);
    const [probing, autotune, odd, unnoticed] = await Promise.all(
      programs.map(async (program) => {
        const { code, stdout, stderr } = await gpu.warplens([...command, '--json', '--', program, 'bad-launch']);
        const { findings = [], notes = [] } = stdout ? JSON.parse(stdout) : {};
        const all = [...findings, ...notes];
        const kinds = all.filter(({ note }) => note).map(({ kind }) => kind);
        return { code, alarms: all.filter(({ note }) => !note), notes: kinds, stderr };
      }),
    );
    const noted = (kind) => ({ code: 0, alarms: [], notes: expect.arrayContaining([kind]) });
    expect.soft(probing, probing.stderr).toMatchObject(noted('api-error'));
    expect.soft(autotune, autotune.stderr).toMatchObject(noted('failed-launch'));
    expect.soft(odd, odd.stderr).toMatchObject(noted('leak'));
    expect.soft(unnoticed, unnoticed.stderr).toMatchObject({ code: 1, alarms: [{ kind: 'failed-launch' }] });
  });

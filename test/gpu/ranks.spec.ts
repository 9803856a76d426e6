import { isAlive } from '../support/files';
import { expect, test } from '../support/gpu';

const soft = expect.soft;

test('two gloo ranks under torchrun', { tag: '@live' }, async ({ gpu }) => {
  const torchrun = ['torchrun', '--standalone', '--nproc-per-node', '2', gpu.source('gloo_ranks.py')];
  const report = async (act, ...options) => {
    const { code, json } = await gpu.warplens(['report', '--json', ...options, '--', ...torchrun, act]);
    return { code, ...json };
  };
  const [correct, fault, raised, killed, hang] = await Promise.all([
    ...['nothing', 'fault', 'raise', 'kill'].map((act) => report(act)),
    report('hang', '--timeout', '25'),
  ]);
  soft(correct).toMatchObject({ code: 0, complete: true, findings: [] });
  soft(fault).toMatchObject({ code: 1, findings: [{ kind: 'assert', rank: 1, launch: { location: { line: 25 } } }] });
  soft(raised.findings).toMatchObject([{ rank: 1, summary: 'Rank 1 raised ValueError at gloo_ranks.py:31.' }]);
  soft(killed.findings).toMatchObject([{ rank: 1, summary: 'Rank 1 was ended by SIGKILL.' }]);
  soft(hang.processes?.filter(({ pid }) => isAlive(pid))).toEqual([]);
  soft(hang.findings).toMatchObject([
    {
      kind: 'hang',
      rank: 1,
      summary:
        'Rank 1 spins in the kernel spin at gloo_ranks.py:15; rank 0 waits for it in all_reduce at gloo_ranks.py:34.',
    },
  ]);
});

import { expect, median, report, test, timeMs } from './support';

const RUNS = 5;

test('the threads of a full GPU, on the command line', async ({ machine, bare, fullDump }) => {
  const [opening, command] = [[], []];
  while (command.length < RUNS) {
    let gdb;
    opening.push(
      await timeMs(async () => {
        gdb = await bare();
        await gdb.openDump(fullDump);
      }),
    );
    await gdb.close();
    command.push(
      await timeMs(async () =>
        expect((await machine.warplens(['threads', '--json', fullDump])).json.total).toBe(270_336),
      ),
    );
  }
  report({
    name: '`threads` on the dump, whole command',
    measured: median(command),
    baseline: median(opening),
    target: { timesBaseline: 0.5 },
    note: 'the baseline is cuda-gdb starting and opening it',
  });
});

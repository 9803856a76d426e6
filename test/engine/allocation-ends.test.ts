import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { runConsoleCommand } from '../../protocol/console';
import { lineOf, temporaryFolder } from '../support/files';
import { buildDriverClient, tracerFixture } from '../support/stand-in';
import { newEngine } from '../support/vitest';

test('the last page of each live, large allocation is listed, and another process copies it', async () => {
  const [source, folder] = [tracerFixture('allocation-ends.c'), temporaryFolder()];
  execFileSync('gcc', ['-shared', '-fPIC', '-DDRIVER', source, '-o', `${folder}/libcuda.so.1`]);
  const program = buildDriverClient(['-Wl,--enable-new-dtags'], source);
  const engine = await newEngine().open({ kind: 'launch', program, env: { LD_LIBRARY_PATH: folder } });
  for (const tag of ['before', 'after']) await engine.call(runConsoleCommand, { line: `break ${lineOf(source, tag)}` });
  await engine.go();
  const ends = await engine.session.allocationEnds();
  expect(ends).toMatchObject([{ start: 0x7003400000n, end: 0x7003400003n }]);
  expect([...(await ends[0].read(engine.session.stop.signal))]).toEqual([0, 1, 2]);
  await engine.go();
  expect(await engine.session.allocationEnds()).toEqual([]);
});

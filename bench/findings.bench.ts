import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { collectFindings, findingsState } from '../protocol/findings';
import { dumpPath, root, temporaryFolder } from '../test/support/files';
import { expect, median, medianMs, report, test, timeMs } from './support';

const RUNS = Number(process.env.WARPLENS_BENCH_RUNS ?? 1);

/** The command's time, and the most memory that it held without cuda-gdb. */
async function runReport(dump) {
  const child = spawn(process.execPath, [join(root, 'dist/cli/warplens.cjs'), 'report', dump], { stdio: 'ignore' });
  let kilobytes = 0;
  const sampler = setInterval(() => {
    const status = readFileSync(`/proc/${child.pid}/status`, 'utf8');
    kilobytes = Math.max(kilobytes, Number(/^Vm(?:HWM|RSS):\s+(\d+)/m.exec(status)?.[1] ?? 0));
  }, 20);
  const ms = await timeMs(() => once(child, 'exit'));
  clearInterval(sampler);
  expect(child.exitCode).toBe(1);
  return { ms, megabytes: (kilobytes * 1024) / 1e6 };
}

async function compareWithBare(name, dump, bare) {
  const baseline = await medianMs(RUNS, async () => (await bare()).openDump(dump));
  const runs = [];
  for (let run = 0; run < RUNS; run++) runs.push(await runReport(dump));
  const measured = median(runs.map(({ ms }) => ms));
  report({ name: `report on ${name}`, measured, baseline, target: { atMost: 2 * baseline + 1500 } });
  return Math.max(...runs.map(({ megabytes }) => megabytes));
}

test('report on small dumps', async ({ bare }) => {
  for (const name of ['out-of-bounds', 'triton-fault', 'hang']) {
    const path = join(temporaryFolder(), name);
    writeFileSync(path, gunzipSync(readFileSync(dumpPath(name))));
    await compareWithBare(name, path, bare);
  }
});

test('report on a full GPU', async ({ bare, fullDump }) => {
  const measured = await compareWithBare('a full GPU', fullDump, bare);
  report({ name: 'memory of report on a full GPU', measured, unit: 'MB', target: { atMost: 300 } });
});

test('a live fault', async ({ gpu }) => {
  const programs = await Promise.all([gpu.build('faults.cu'), gpu.build('more_faults.cu')]);
  const cases = [
    ['one warp', programs[0], 'out-of-bounds'],
    ['a full GPU', programs[1], 'everywhere'],
  ];
  for (const [name, program, mode] of cases) {
    const engine = await gpu.engine().open({ kind: 'launch', program, args: [mode] });
    let stoppedAt = 0;
    engine.session.prependListener('stopped', () => {
      stoppedAt = performance.now();
    });
    const announced = engine.until(findingsState, ({ findings }) => findings.length > 0).then(() => performance.now());
    await engine.go();
    const [finding] = await engine.call(collectFindings, undefined);
    const measured = performance.now() - stoppedAt;
    expect(finding.certainty).toBe('certain');
    report({
      name: `banner sent after a fault in ${name}`,
      measured: (await announced) - stoppedAt,
      target: { atMost: 16 },
    });
    report({ name: `full finding for a fault in ${name}`, measured, target: { atMost: 1500 } });
    await engine.close();
  }
});

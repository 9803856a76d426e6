import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  keepRun,
  openRun,
  recentRuns,
  recordAgain,
  runTimeline,
  savedRun,
  shownProcess,
  showProcess,
  stopRecording,
} from '../../protocol/saved-run';
import { leaveSession } from '../../protocol/session';
import { checkSource, locateSource, readSource, sourceOrigin } from '../../protocol/sources';
import { savedTrace } from '../../protocol/trace';
import { warplens } from '../support/cli';
import { unpackedDump } from '../support/dumps';
import { buildHostProgram, folderWith, isAlive, temporaryFolder } from '../support/files';
import { faultAt, rankAccount, recordingOf, START, saveRun } from '../support/saved-runs';
import { buildDriverClient, tracerFixture } from '../support/stand-in';
import { newEngine } from '../support/vitest';

async function opened(path) {
  const engine = newEngine();
  await engine.call(openRun, { path });
  return { engine, run: engine.latest(savedRun) };
}

const record = (dir, rank, command, env = {}) =>
  warplens(['report', '--save', dir, '--', ...command], {
    env: { ...process.env, RANK: `${rank}`, WORLD_SIZE: '2', ...env },
  });

test('only the files that a run names can be read, and one that has changed or moved says so', async () => {
  const folder = folderWith({ 'scale.cu': 'ran', 'notes.txt': 'private', 'moved/lib/k.cu': 'moved' });
  const [file, gone] = [join(folder, 'scale.cu'), '/no/such/lib/k.cu'];
  const finding = {
    ...faultAt(1),
    location: { file, line: 1 },
    places: [{ label: 'k', location: { file: gone, line: 1 } }],
  };
  const { engine } = await opened(
    saveRun(join(folder, 'run'), [recordingOf([rankAccount(0, 1, { findings: [finding] })])]),
  );
  await expect(engine.call(readSource, { file: join(folder, 'notes.txt') })).rejects.toThrow(
    /not one of the program's files/,
  );
  utimesSync(file, new Date(START - 1000), new Date(START - 1000));
  expect((await engine.call(checkSource, { file })).warning).toBeUndefined();
  utimesSync(file, new Date(START + 1000), new Date(START + 1000));
  expect((await engine.call(checkSource, { file })).warning).toMatch(/saved after this run/);

  expect(await engine.call(readSource, { file: gone })).toBeUndefined();
  const path = join(folder, 'moved/lib/k.cu');
  engine.granted.files.add(path);
  await engine.call(locateSource, { file: gone, path });
  expect((await engine.call(readSource, { file: gone })).text).toBe('moved');
  expect((await engine.call(checkSource, { file: gone })).warning).toMatch(/stands in for/);
  await engine.call(leaveSession, undefined);
  await expect(engine.call(readSource, { file })).rejects.toThrow();
});

test('ranks share one clock, and the last one that is asked for is shown, with only its own session', async () => {
  const [dir, steps] = [temporaryFolder(), buildDriverClient([], tracerFixture('steps.c'))];
  const env = { STAND_IN_DUMP: unpackedDump('out-of-bounds') };
  await record(dir, 1, [steps, 'fault'], env);
  await record(dir, 0, [steps, 'launch=3']);
  const { engine, run } = await opened(dir);
  const tracks = await engine.call(runTimeline, {
    run: run.id,
    from: 0,
    count: 9,
    startNs: 0,
    endNs: run.durationNs,
    pixels: 1000,
  });
  expect(Object.keys(tracks)).toEqual(['0', '1']);
  expect(tracks[1].at(-1).endNs).toBeLessThanOrEqual(run.processes[1].endedNs);
  expect(tracks[0][0].startNs).toBeGreaterThan(run.processes[1].endedNs);

  const shown = async (...positions) => {
    await Promise.allSettled(positions.map((position) => engine.call(showProcess, { run: run.id, position })));
    return [engine.latest(shownProcess)?.position, engine.sessions.length, engine.latest(savedTrace)?.launches];
  };
  expect(await shown(1, 0)).toEqual([0, 0, 3]);
  expect(await shown(0, 1)).toEqual([1, 1, undefined]);
  expect(await shown(1, undefined)).toEqual([undefined, 0, undefined]);
  await expect(engine.call(showProcess, { run: run.id, position: 2 })).rejects.toThrow(/no process 2/);
});

test('a rank that crashed on the host opens on its stack', async () => {
  const dir = temporaryFolder();
  const source = join(
    folderWith({ 'crash.c': 'void store(int *to) { *to = 1; }\nint main(void) { store(0); }\n' }),
    'crash.c',
  );
  await record(dir, 0, [buildHostProgram(source)]);
  const { engine, run } = await opened(dir);
  await engine.call(showProcess, { run: run.id, position: 0 });
  expect(engine.sessions[0].state.selection.frame).toMatchObject({ function: 'store', line: 1 });
});

test('a recording that is stopped early opens, can be kept, and is otherwise deleted', async () => {
  const [folder, kept] = [temporaryFolder(), temporaryFolder()];
  const engine = newEngine();
  await engine.open({
    kind: 'launch',
    program: buildDriverClient([], tracerFixture('lost-fault.c')),
    args: [`${folder}/pid`],
  });
  const recording = engine.call(recordAgain, undefined);
  await expect
    .poll(() => existsSync(`${folder}/pid`) && readFileSync(`${folder}/pid`, 'utf8'), { timeout: 30_000 })
    .toBeTruthy();
  await engine.call(stopRecording, undefined);
  await recording;
  expect(isAlive(readFileSync(`${folder}/pid`, 'utf8'))).toBe(false);
  const run = engine.latest(savedRun);
  expect([run.path, run.incomplete, engine.sessions]).toEqual([undefined, expect.stringMatching(/interrupted/), []]);

  await expect(engine.call(keepRun, { run: run.id, path: kept })).rejects.toThrow(/not chosen by you/);
  engine.granted.files.add(kept);
  await engine.call(keepRun, { run: run.id, path: kept });
  const { path } = engine.latest(sourceOrigin);
  expect(readdirSync(kept, { recursive: true }).sort()).toEqual(readdirSync(path, { recursive: true }).sort());
  await engine.call(leaveSession, undefined);
  expect([existsSync(path), engine.latest(recentRuns).map((place) => place.path)]).toEqual([false, [kept]]);
  expect((await opened(kept)).run.processes).toEqual(run.processes);
});

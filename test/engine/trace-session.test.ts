import { beforeAll, expect, test } from 'vitest';
import { allocationNear } from '../../main/engine/diagnose/evidence/trace';
import { diagnoseCalls } from '../../main/engine/diagnose/rules/trace';
import { traceStandalone } from '../../main/engine/record/standalone';
import { addBreakpoint } from '../../protocol/breakpoints';
import { collectFindings } from '../../protocol/findings';
import { setPreference } from '../../protocol/preferences';
import {
  runToNan,
  setLaunchBreaks,
  showLiveTrace,
  shownTrace,
  TRACER_PREFERENCE,
  timeRun,
  traceMemory,
  traceRows,
  traceTimeline,
} from '../../protocol/trace';
import { lineOf } from '../support/files';
import { buildDriverClient, clientSource } from '../support/stand-in';
import { newEngine } from '../support/vitest';

const line = (tag) => lineOf(clientSource, tag);
let program;

beforeAll(() => {
  program = buildDriverClient();
});

const launch = (args, more = {}) => newEngine().open({ kind: 'launch', program, args, ...more });
const breakAt = (engine, tag) =>
  engine.call(addBreakpoint, { place: { kind: 'line', file: clientSource, line: line(tag) } });

test.each([
  ['here', {}],
  ['behind a prefix', { connection: { kind: 'prefix', command: 'env' } }],
])('a session’s log feeds the tables, the findings and the bounds: %s', async (_, where) => {
  const engine = await launch(['mistakes', '3'], where);
  await breakAt(engine, 'many');
  await engine.go();
  const findings = await engine.call(collectFindings, undefined);
  expect(findings[0]).toMatchObject({ kind: 'failed-launch', location: { line: line('launch') } });
  expect(engine.latest(shownTrace)).toMatchObject({ origin: 'debugged', launches: 4, firstCause: 5, warnings: [] });
  expect(await engine.session.allocationAt(0x7000000ffcn)).toEqual({ address: 0x7000000000n, bytes: 4096 });
  expect(await engine.session.allocationAt(0x7000001000n)).toBeUndefined();

  await engine.go('over');
  await engine.until(shownTrace, (shown) => shown.launches === 7);
  await engine.go();
  expect((await engine.call(collectFindings, undefined)).at(-1)).toMatchObject({ kind: 'leak', note: true });
  const { id: trace, durationNs } = engine.latest(shownTrace);
  const rows = await engine.call(traceRows, { trace, table: 'calls', filter: 'memfree INVALID', from: 0, count: 10 });
  expect(rows.total).toBe(1);
  expect(await engine.call(traceMemory, { trace, buckets: 1 })).toMatchObject({
    liveBytes: 4096,
    leaked: true,
    history: [4160],
    devices: [{ freeBytes: 3 * 2 ** 30, totalBytes: 4 * 2 ** 30 }],
  });
  const { tracks, marks } = await engine.call(traceTimeline, { trace, startNs: 0, endNs: durationNs, pixels: 50 });
  expect(tracks.map(({ spans }) => spans.reduce((sum, { count }) => sum + count, 0))).toEqual([20, 8]);
  expect(marks.filter(({ kind }) => kind === 'stop')).toMatchObject([{ label: 'Stopped at a breakpoint', call: 16 }]);
});

test('breaks at a launch by number or name, even in the middle of a step, and nowhere else', async () => {
  const engine = await launch(['mistakes', '3']);
  await engine.call(setLaunchBreaks, [2, 'no*such']);
  const { stop, selection } = await engine.go();
  expect(stop).toMatchObject({
    reason: 'kernel-launch',
    description: expect.stringContaining('launch 2, scale, which never ran'),
  });
  expect(selection.frame).toMatchObject({ function: 'launch_scale', line: line('launch') });
  await engine.call(setLaunchBreaks, ['s*le']);
  expect((await engine.go()).stop.description).toContain('launch 3, scale');
  await engine.call(setLaunchBreaks, []);
  expect((await engine.go()).exit).toEqual({ exitCode: 0 });

  await engine.open({ kind: 'launch', program, args: ['none', '2'] });
  await engine.call(setLaunchBreaks, ['other']);
  await breakAt(engine, 'many');
  await engine.go();
  const stepped = await engine.go('over');
  expect([stepped.stop.reason, stepped.selection.frame.line]).toEqual(['step', line('many') + 1]);
});

test('a timing run stands in front of the session’s trace, and says why it has no GPU times', async () => {
  const engine = await launch(['none', '5']);
  await engine.call(timeRun, undefined);
  expect(engine.latest(shownTrace)).toMatchObject({
    origin: 'timed',
    live: false,
    launches: 5,
    warnings: [expect.stringContaining('There are no GPU times')],
  });
  await engine.call(showLiveTrace, undefined);
  expect(engine.latest(shownTrace)).toMatchObject({ live: true, calls: 0 });
  await expect(engine.call(runToNan, { buffer: 3, dtype: 'f32' })).rejects.toThrow('names no device allocation');
});

test('switched off, the panels fall back to cuda-gdb’s events and say so', async () => {
  const engine = newEngine();
  await engine.call(setPreference, { key: TRACER_PREFERENCE, value: false });
  await engine.open({ kind: 'launch', program, args: ['none'] });
  expect(engine.session.programEnv.LD_PRELOAD).toBeUndefined();
  expect(engine.latest(shownTrace)).toMatchObject({
    origin: 'events',
    warnings: [expect.stringContaining('switched off')],
  });
  await expect(engine.call(setLaunchBreaks, [0])).rejects.toThrow('needs the tracer');
});

test('an address is placed by the allocation that holds it, or else by the nearest', async () => {
  const target = { kind: 'launch', program, args: ['mistakes', '3'], env: {} };
  const { trace } = await traceStandalone(newEngine(), target, { timing: false, diagnose: diagnoseCalls });
  expect(allocationNear(trace, 0x7000001004n)).toMatchObject({
    bytes: 4096,
    freed: false,
    location: { line: line('allocate') },
  });
  expect(allocationNear(trace, 0x7001000008n)).toMatchObject({ bytes: 64, freed: true });
});

import { parsePlace } from '../../common/breakpoint-text';
import { addBreakpoint } from '../../protocol/breakpoints';
import { collectFindings } from '../../protocol/findings';
import { casePath, lineOf } from '../support/files';
import { expect, test } from '../support/gpu';

const OPTIMISED = ['-arch=native', '-O3', '-g', '-lineinfo'];

test('a fault in a kernel’s last store is told', async ({ gpu }) => {
  const [optimised, debuggable, graph] = await Promise.all([
    gpu.build('last_store.cu', OPTIMISED),
    gpu.build('last_store.cu'),
    gpu.build('graph_after_free.cu', OPTIMISED),
  ]);
  const report = async (...command) => {
    const { code, json } = await gpu.warplens(['report', '--json', '--', ...command]);
    return [code, ...json.findings.map(({ kind, kernel }) => `${kind} ${kernel?.replace(/\(.*/, '')}`)];
  };
  expect.soft(await report(optimised, '-1000000000')).toEqual([1, 'illegal-address fill']);
  expect.soft(await report(optimised)).toEqual([1, 'illegal-address fill']);
  expect.soft(await report(debuggable)).toEqual(expect.arrayContaining([1, expect.stringMatching(/ fill$/)]));
  expect.soft(await report(graph)).toEqual([1, 'illegal-address accumulate']);
  expect.soft(await report(optimised, '64')).toEqual([0]);
});

test('the window tells of a fault that cuda-gdb hid', async ({ gpu }) => {
  const program = await gpu.build('last_store.cu', OPTIMISED);
  const window = await gpu.window(['--args', program, '-1000000000']);
  await window.until('ready');
  await window.page.keyboard.press('F5');
  await window.until('exited');
  const told = window.page.getByText('fill used an illegal address, and cuda-gdb hid the fault.');
  await expect(told.first()).toBeVisible();
});

test('a host breakpoint just behind a faulting launch shows the fault', async ({ gpu }) => {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('reduction.cu') });
  const line = lineOf(casePath('reduction.cu'), 'fill');
  await engine.call(addBreakpoint, { place: parsePlace('reduction.cu:28') });
  const { stop, selection } = await engine.go();
  expect([stop.reason, selection.thread.kind]).toEqual(['exception', 'gpu']);
  const [finding] = await engine.call(collectFindings, undefined);
  expect(finding).toMatchObject({ kind: 'shared-overrun', location: { line } });
});

test('the tracer makes no failing call, and no kernel that waits for the host hangs', async ({ gpu }) => {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('handshake.cu') });
  const refusals = [];
  engine.session.gdb.on('text', ({ text }) => refusals.push(...(text.match(/(?<=Returning .* from )\w+/) ?? [])));
  expect((await engine.go()).exit).toEqual({ exitCode: 0 });
  expect([...new Set(refusals)]).toEqual(['cuLaunchKernel']);
  const { json } = await gpu.warplens(['report', '--json', '--', await gpu.build('handshake.cu')]);
  expect(json.program.output.trim()).toBe('answered');
  const { launches } = (await gpu.warplens(['trace', '--json', '--', await gpu.build('handshake.cu')])).json;
  expect(launches.map((launch) => launch.arguments.at(-1)?.value)).toEqual([undefined, '50000000000', undefined]);
});

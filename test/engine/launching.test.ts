import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { addBreakpoint } from '../../protocol/breakpoints';
import { buildState, childProcesses, launcherRank } from '../../protocol/launching';
import { listGpus } from '../../protocol/machines';
import { endSession, restartSession, select, sessionState, stackFrames } from '../../protocol/session';
import { readSource } from '../../protocol/sources';
import { buildHostProgram, dumpPath, folderWith, isAlive, lineOf, programSource } from '../support/files';
import { freePort } from '../support/sshd';
import { newEngine } from '../support/vitest';

const breakAt = (engine, source, tag) =>
  engine.call(addBreakpoint, { place: { kind: 'line', file: programSource(source), line: lineOf(source, tag) } });
const valueNamed = async (engine, name) =>
  (await engine.session.gdb.send(`-data-evaluate-expression ${name}`)).fields.value;

async function startProcess(program, args, ready) {
  const child = spawn(program, args);
  onTestFinished(() => void child.kill('SIGKILL'));
  let said = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => {
      said += text;
    });
  await expect.poll(() => said).toMatch(ready);
  return Object.assign(child, { said: () => said });
}

describe('several processes', () => {
  test('the session outlives children that exit first, and offers them', async () => {
    const engine = await newEngine().open({ kind: 'launch', program: buildHostProgram('forker.c') });
    await breakAt(engine, 'forker.c', 'work');
    await engine.go();
    expect(await valueNamed(engine, 'role')).toBe('1');
    const children = await engine.until(childProcesses, (all) => all.length === 2);
    expect(children.map(({ number }) => number)).toEqual([1, 2]);
    expect((await engine.go()).exit).toEqual({ exitCode: 0 });
  });

  test('the chosen child is followed, and none before or after it', async () => {
    const engine = await newEngine().open({ kind: 'launch', program: buildHostProgram('forker.c'), followChild: 2 });
    await breakAt(engine, 'forker.c', 'work');
    const { pid } = await engine.go();
    expect(await valueNamed(engine, 'role')).toBe('2');
    expect(readFileSync(`/proc/${pid}/status`, 'utf8')).not.toMatch(/TracerPid:\s+0\n/);
    expect((await engine.go()).exit).toEqual({ exitCode: 7 });
  });

  test('a rank is named by its nearest launcher', () => {
    const rankWith = (env) => newEngine({ env }).latest(launcherRank);
    expect(rankWith({})).toBeUndefined();
    expect(rankWith({ PMI_RANK: '0' })).toBe('rank 0');
    const inSlurm = { SLURM_PROCID: '0', SLURM_NTASKS: '1', OMPI_COMM_WORLD_RANK: '3', OMPI_COMM_WORLD_SIZE: '4' };
    expect(rankWith(inSlurm)).toBe('rank 3 of 4');
  });
});

describe('attach', () => {
  test('a process without CUDA that allows it is debugged, and runs on afterwards', async () => {
    const { pid } = await startProcess(buildHostProgram('waiter.c'), [], /ready/);
    const engine = await newEngine().open({ kind: 'attach', pid });
    await breakAt(engine, 'waiter.c', 'turn');
    expect((await engine.go()).selection.frame.line).toBe(lineOf('waiter.c', 'turn'));
    await expect(newEngine().open({ kind: 'attach', pid })).rejects.toThrow(/is already debugging it/);
    await engine.close();
    await expect.poll(() => readFileSync(`/proc/${pid}/status`, 'utf8')).toMatch(/State:\s+S[\s\S]*TracerPid:\s+0\n/);
  });

  test('a process that has gone is named as such, with no word of root', async () => {
    const error = await newEngine()
      .open({ kind: 'attach', pid: spawnSync('true').pid })
      .catch((refusal) => refusal);
    expect(error.message).toMatch(/There is no process \d+ .*may have exited/);
    expect(`${error.message} ${error.remedy}`).not.toMatch(/root|sudo/);
  });
});

test('a running cuda-gdbserver is debugged, and its program runs on afterwards', async (context) => {
  const address = `127.0.0.1:${await freePort()}`;
  const program = buildHostProgram('greeter.c');
  const engine = newEngine();
  await expect(engine.open({ kind: 'server', address })).rejects.toThrow(`no usable cuda-gdbserver at ${address}`);
  await expect(engine.open({ kind: 'server', address: '|true' })).rejects.toThrow(/HOST:PORT/);
  const path = join(dirname(engine.state.debugger.path), 'cuda-gdbserver');
  // The one in conda-forge's 12.4 crashes as it starts.
  if (spawnSync(path, ['--version']).status !== 0) context.skip('This cuda-gdb has no cuda-gdbserver that starts.');
  const server = await startProcess(path, [address, program, 'served'], /Listening on port/);
  await engine.open({ kind: 'server', address, program, setup: { sysroot: '/' } });
  await breakAt(engine, 'greeter.c', 'end');
  expect((await engine.go()).selection.frame.line).toBe(lineOf('greeter.c', 'end'));
  expect(engine.state.pid).toBeUndefined();
  await Promise.all([once(server, 'close'), engine.close()]);
  expect(server.said()).toContain('[served]');
});

test('a host core beside a GPU dump adds the host’s stack', async () => {
  const folder = folderWith({ 'main.c': 'void plugin_fail(void); int main() { plugin_fail(); }' });
  const program = buildHostProgram('plugin.c', [join(folder, 'main.c')]);
  const engine = await newEngine().open({ kind: 'launch', program });
  await engine.go();
  await engine.session.gdb.send(`-interpreter-exec console "gcore ${folder}/core"`);
  const path = join(folder, 'a core');
  copyFileSync(join(folder, 'core'), path);

  const dump = { kind: 'dump', path: dumpPath('misaligned') };
  const { state } = await engine.open({ ...dump, hostCore: { path, program } });
  expect(state.stop.exception.location.line).toBe(18);
  const { frame } = await engine.call(select, { stop: state.stop.id, thread: { kind: 'host', id: 1 } });
  expect(frame).toMatchObject({ function: 'plugin_fail', line: lineOf('plugin.c', 'fail') });
  const { frames } = await engine.call(stackFrames, { stop: state.stop.id, thread: state.stop.thread });
  expect(frames[0].function).toBe('misaligned');
  await expect(engine.open({ ...dump, hostCore: { path: program, program } })).rejects.toThrow(
    /is a program, not a CPU core file/,
  );
});

test('the program sees only the chosen GPUs, numbered as nvidia-smi lists them', async () => {
  const listing = '0, 3, 81559, NVIDIA H100\n1, 0, 24564, NVIDIA RTX 4090\n';
  const folder = folderWith({ 'nvidia-smi': `#!/bin/sh\nprintf '${listing}'` });
  chmodSync(join(folder, 'nvidia-smi'), 0o755);
  const engine = newEngine({ env: { ...process.env, PATH: `${folder}:${process.env.PATH}` } });
  expect((await engine.call(listGpus, {}))[1]).toEqual({
    index: '1',
    name: 'NVIDIA RTX 4090',
    memory: '0 of 24564 MiB used',
  });
  await engine.open({
    kind: 'launch',
    program: 'printenv',
    args: ['CUDA_VISIBLE_DEVICES', 'CUDA_DEVICE_ORDER'],
    gpus: ['1', '0'],
  });
  await engine.go();
  await expect.poll(() => engine.session.output.text()).toBe('1,0\nPCI_BUS_ID\n');
});

describe('the build step', () => {
  test('a failure links to the source, and the next run builds again', async () => {
    const source = (body) => `int main() {\n  ${body}\n}\n`;
    const cwd = folderWith({
      'sub dir/a.c': source('return missing;'),
      'sub dir/Makefile': '../app: a.c\n\tcc -g a.c -o $@\n',
    });
    const file = join(cwd, 'sub dir/a.c');
    const engine = newEngine();
    const opening = engine.open({ kind: 'launch', program: './app', cwd, build: { command: 'make -C "sub dir"' } });
    await expect(opening).rejects.toMatchObject({
      message: 'The build failed with exit code 2.',
      detail: expect.stringContaining('missing'),
    });
    expect(engine.latest(buildState).lines.find(({ tone }) => tone === 'error').location).toEqual({ file, line: 2 });
    expect((await engine.call(readSource, { file })).text).toContain('missing');

    writeFileSync(file, source('return 5;'));
    await engine.call(restartSession, undefined);
    expect((await engine.halted()).exit).toEqual({ exitCode: 5 });
    expect(engine.latest(buildState).status).toBe('passed');
  });

  test('Stop ends a build and what it started', async () => {
    const engine = newEngine();
    const opening = engine.open({ kind: 'launch', program: 'true', build: { command: 'sleep 600 & echo $!; wait' } });
    const { lines } = await engine.until(buildState, (build) => build?.lines.length);
    await Promise.all([
      engine.call(endSession, undefined),
      expect(opening).rejects.toMatchObject({ code: 'cancelled' }),
    ]);
    await expect.poll(() => isAlive(Number(lines[0].text))).toBe(false);
    expect(engine.latest(sessionState).status).toBe('closed');
  });
});

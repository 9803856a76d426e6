import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { addBreakpoint } from '../../protocol/breakpoints';
import { listInterpreters } from '../../protocol/machines';
import { stackFrames } from '../../protocol/session';
import { readSource } from '../../protocol/sources';
import { recentTargets } from '../../protocol/start';
import { buildHostProgram, folderWith, lineOf, programSource } from '../support/files';
import { newEngine } from '../support/vitest';

const hasPython = spawnSync('python3', ['-c', 'import ctypes, venv']).status === 0;
const REPORT = 'import json, os, sys\nprint(json.dumps({"prefix": sys.prefix, "args": sys.argv[1:], **os.environ}))\n';

describe.skipIf(!hasPython)(`Python${hasPython ? '' : ' (python3 is not installed)'}`, () => {
  let project;
  let plugin;
  const at = (name) => join(project, name);
  const engineIn = (env = {}) =>
    newEngine({ cwd: project, env: { ...process.env, VIRTUAL_ENV: '', CONDA_PREFIX: '', ...env } });
  const launch = (target) => ({ kind: 'launch', cwd: project, ...target });

  beforeAll(() => {
    plugin = buildHostProgram('plugin.c', ['-shared', '-fPIC']);
    project = folderWith({ 'show.py': REPORT, 'crash.py': `import ctypes\nctypes.CDLL("${plugin}").plugin_fail()\n` });
    for (const name of ['.venv', 'other env']) execFileSync('python3', ['-m', 'venv', '--without-pip', at(name)]);
    const other = at('other env/bin/python');
    const scripts = {
      shim: `#!/bin/sh\nexec "${other}" "$@"\n`,
      tool: `#!/bin/sh\n'''exec' "${other}" "$0" "$@"\n' '''\n${REPORT}`,
      'not-python': '#!/bin/sh\necho broken >&2; exit 1\n',
    };
    for (const [name, content] of Object.entries(scripts)) {
      writeFileSync(at(name), content);
      chmodSync(at(name), 0o755);
    }
  });

  async function report(engine, target) {
    await engine.open(launch({ args: ['a b'], ...target }));
    expect((await engine.go()).exit).toEqual({ exitCode: 0 });
    await expect.poll(() => engine.session.output.text()).toMatch(/}\n/);
    return JSON.parse(engine.session.output.text());
  }

  test('a script runs in its project’s environment, activated, with the settings for its kernels', async () => {
    const engine = engineIn();
    const seen = await report(engine, {
      program: 'show.py',
      debugKernels: ['cupy', 'torch'],
      env: { NVCC_APPEND_FLAGS: '-DX' },
    });
    expect(seen).toMatchObject({ prefix: at('.venv'), args: ['a b'], VIRTUAL_ENV: at('.venv') });
    expect(seen).toMatchObject({ CUPY_CUDA_COMPILE_WITH_DEBUG: '1', NVCC_APPEND_FLAGS: '-DX -g -G' });
    expect(seen.PATH.split(':')[0]).toBe(at('.venv/bin'));
    expect(engine.state.workspace).toBe(at('show.py'));
    expect(engine.latest(recentTargets)[0]).toMatchObject({ program: at('show.py'), args: ['a b'] });
  });

  test.for([
    ['a module, with an environment’s folder', () => ({ program: 'show', module: true, python: at('other env') })],
    ['a wrapper for an interpreter', () => ({ program: 'show.py', python: at('shim') })],
    ['an installed command', () => ({ program: './tool' })],
    ['an interpreter as the program', () => ({ program: at('other env/bin/python'), args: ['-u', 'show.py', 'a b'] })],
  ])('%s', async ([, target]) => {
    expect(await report(engineIn(), target())).toMatchObject({ prefix: at('other env'), args: ['a b'] });
  });

  test('a wrong interpreter is refused with the cause', async () => {
    const open = (python) => engineIn().open(launch({ program: 'show.py', python }));
    await expect(open('python0.1')).rejects.toThrow(/no Python interpreter python0.1/);
    await expect(open(at('not-python'))).rejects.toMatchObject({
      message: expect.stringContaining('not a working Python'),
      detail: 'broken',
    });
  });

  test('virtual and conda environments are found, the project’s first', async () => {
    const home = folderWith({ 'miniforge3/envs/ml/conda-meta/history': '', 'miniforge3/envs/ml/bin/python': '' });
    chmodSync(join(home, 'miniforge3/envs/ml/bin/python'), 0o755);
    const found = await engineIn({ HOME: home }).call(listInterpreters, { script: 'show.py' });
    expect(found.slice(0, 3).map(({ label }) => label)).toEqual(['venv: .venv', 'venv: other env', 'conda: ml']);
  });

  test('a library’s symbols are read when a stack needs them, and no others', async () => {
    const engine = await engineIn().open(launch({ program: 'crash.py' }));
    const { stop, selection } = await engine.go();
    expect(selection.frame).toMatchObject({ function: 'plugin_fail', line: lineOf('plugin.c', 'fail') });
    const { frames } = await engine.call(stackFrames, { stop: stop.id, thread: stop.thread });
    expect(frames.map((frame) => frame.function)).toContain('_PyEval_EvalFrameDefault');
    const { output } = await engine.session.gdb.send('-interpreter-exec console "info sharedlibrary"');
    expect(output).toMatch(/No +\S+\/libm\.so/);
  });

  test('a source that was compiled from a temporary file is found in CuPy’s cache', async () => {
    const text = readFileSync(programSource('plugin.c'), 'utf8');
    const temporary = join(folderWith({ '0d67.c': text }), '0d67.c');
    const library = buildHostProgram(temporary, ['-shared', '-fPIC']);
    rmSync(temporary);
    const engine = engineIn({ XDG_CACHE_HOME: folderWith({ 'warplens/cupy/0d67.c': text }) });
    const args = ['-c', `import ctypes; ctypes.CDLL("${library}").plugin_fail()`];
    await engine.open(launch({ program: at('.venv/bin/python'), args, debugKernels: ['cupy'] }));
    expect((await engine.call(readSource, { file: (await engine.go()).selection.frame.file })).text).toBe(text);
  });

  test('a breakpoint in a library’s host code binds', async () => {
    const engine = await engineIn().open(launch({ program: 'crash.py' }));
    const line = lineOf('plugin.c', 'fail');
    await engine.call(addBreakpoint, { place: { kind: 'line', file: programSource('plugin.c'), line } });
    expect(await engine.go()).toMatchObject({ stop: { reason: 'breakpoint' }, selection: { frame: { line } } });
  });
});

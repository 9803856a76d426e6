import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { decodeTraceFile } from '../../main/engine/record/files';
import { stackOf } from '../../main/engine/record/sites';
import { warplens } from '../support/cli';
import { buildHostProgram, folderWith, temporaryFolder } from '../support/files';
import { pythonEnvironment, pythonFixture, pythons } from '../support/python';
import { buildDriverClient, standInDriver } from '../support/stand-in';

async function traced(command, called = 'cuLaunchKernel') {
  const out = join(temporaryFolder(), 'run.wltrace');
  const { json } = await warplens(['trace', '--json', '--out', out, '--', ...command], { env: pythonEnvironment() });
  expect(json.program).toMatchObject({ exitCode: 0 });
  const bytes = readFileSync(out);
  const trace = await decodeTraceFile(async (at, length) => bytes.subarray(at, at + length), out);
  const calls = json.calls.filter(({ name }) => name === called);
  return { json, stacks: calls.map(({ id }) => stackOf(trace, trace.site.at(id))) };
}

const inPython = (stack) =>
  stack.filter(({ python }) => python).map(({ location, function: name }) => [location?.file, location?.line, name]);

if (pythons.length === 0) test.skip('Python stacks (python3 is not installed)');

describe.each(pythons)('$name', ({ path, library, known }) => {
  test(known ? 'each launch has the stack that Python sees' : 'runs, without Python stacks', async () => {
    const folder = temporaryFolder();
    const script = `exec "$0" "$1" > ${folder}/seen`;
    const { stacks } = await traced(['sh', '-c', script, path, pythonFixture('stacks.py')]);
    const seen = readFileSync(`${folder}/seen`, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const gap = [undefined, undefined, '(frames left out)'];
    const kept = (stack) => (stack.length > 128 ? [...stack.slice(0, 96), gap, ...stack.slice(-32)] : stack);
    expect(seen).toHaveLength(56);
    expect(stacks.map(inPython)).toEqual(seen.map((stack) => (known ? kept(stack) : [])));
  });

  test('ends as it does alone while daemon threads call the driver', async () => {
    const { json } = await traced([path, pythonFixture('ends_under_threads.py')]);
    expect(json.program.output).toBe('done\n');
  });

  test.skipIf(!known || !library)('a program can load libpython, start it again and unload it', async () => {
    const program = buildDriverClient([], pythonFixture('embeds.c'));
    const script = (blank) => `${'\n'.repeat(blank)}import sys; sys.free()`;
    const { stacks } = await traced([program, library, script(0), script(1), script(2)], 'cuMemFree');
    const lines = stacks.map((stack) => inPython(stack)[0]?.[1] ?? 0);
    expect(lines).toEqual([0, 0, 1, 0, 2, 0, 3, 0, 0]);
  });

  test.skipIf(!known)('a call’s line is the innermost of the user’s own, in Python or C', async () => {
    const folder = folderWith({
      'site-packages/layers.py': 'from driver import *\ndef forward(): cuda.cuLaunchKernel(*SCALE)\n',
      'own.c': 'int cuMemFree_v2(long);\nvoid release(void) {\n  cuMemFree_v2(8);\n}\n',
      'train.py': [
        'import ctypes, sys; sys.path.append(sys.argv[1] + "/site-packages"); import layers',
        'layers.forward()',
        'layers.cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), 64)',
        'ctypes.CDLL(sys.argv[2]).release()',
      ].join('\n'),
    });
    const library = buildHostProgram(`${folder}/own.c`, ['-shared', '-fPIC', standInDriver()]);
    const { json, stacks } = await traced([path, `${folder}/train.py`, folder, library]);
    expect(json.launches[0].location).toEqual({ file: `${folder}/train.py`, line: 2 });
    expect(json.leaks[0].location).toEqual({ file: `${folder}/train.py`, line: 3 });
    expect(json.calls.at(-1).location).toEqual({ file: `${folder}/own.c`, line: 3 });
    expect(stacks[0].slice(-2)).toMatchObject([{ function: 'forward' }, { function: '<module>', user: true }]);
  });
});

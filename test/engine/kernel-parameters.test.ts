import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Cubin } from '../../main/engine/backends/dump/cubin/cubin';
import { cubinParameters, stubParameters } from '../../main/engine/backends/dump/cubin/parameters';
import { asDeclared } from '../../main/engine/record/declared-arguments';
import { parameterNames } from '../../main/engine/record/parameter-names';
import { fileOf } from '../support/dumps';
import { nvcc, programSource, temporaryFolder } from '../support/files';
import { newEngine } from '../support/vitest';

const logged = (...words) => ({
  hex: Buffer.from(BigUint64Array.from(words).buffer)
    .toString('hex')
    .replace(/..(?!$)/g, '$& '),
});
const pointer = (at) => ({ at, address: '0x7000', offset: 0 });
const APPLY = '_ZN3ops5applyEPKfNS_4PlanE';
// The last stride only looks like a pointer.
const PLAN = { ...logged(7n, 0n, -2n, 0x7000n, 0x7000n, (1n << 32n) + 1n), pointers: [pointer(24), pointer(32)] };

describe.skipIf(!nvcc)(`parameters from debug information${nvcc ? '' : ' (nvcc is not installed)'}`, () => {
  const folder = temporaryFolder();
  const library = join(folder, 'parameters.so');
  const compile = (...flags) => execFileSync(nvcc, ['-arch=sm_90', programSource('parameters.cu'), ...flags]);
  beforeAll(() => {
    compile('-G', '-cubin', '-o', join(folder, 'cubin'));
    compile('-g', '-O2', '-shared', '-Xcompiler=-fPIC', '-o', library);
  });

  const inCubin = async (symbol) => cubinParameters(await Cubin.open(fileOf(readFileSync(`${folder}/cubin`))), symbol);
  function inStub(symbol) {
    const address = Number(`0x${/^(\w+) T _Z3runv$/m.exec(execFileSync('nm', [library]))[1]}`);
    return newEngine().withHost(undefined, (host) => stubParameters(host, library, address, symbol));
  }

  test.each([
    ['the cubin', inCubin, ['in', 'plan']],
    ['the host’s stub', inStub, [undefined, undefined]],
  ])('%s', async (_, declared, names) => {
    const given = asDeclared([logged(0x7000n), PLAN], await declared(APPLY));
    expect(given.map(({ name }) => name)).toEqual(names);
    expect(given[0]).toMatchObject({ type: 'float const*', value: '0x7000' });
    expect(given[1].value).toMatch(
      /^{count = 7, views = {{data = 0x0, stride = -2}, {data = 0x7000, stride = 28672}}, mode = (ops::Mode::)?add, on = true, bits = \?}$/,
    );
    expect(given[1].pointers).toEqual([pointer(24)]);
    expect(given[1].members[1].members[1].members[0]).toMatchObject({ type: 'float*', pointers: [pointer(0)] });

    const filled = asDeclared([logged(0n, 4n), logged(0x3ff8n << 48n)], await declared('_Z4fillIdEv4ViewT_'));
    expect(filled.map(({ value }) => value)).toEqual(['{data = 0x0, stride = 4}', '1.5']);
    expect(asDeclared([logged(0n), { hex: 'ff ff' }], await declared('plain'))[1].value).toBe('-1');
    expect(await declared('_Z5otherv')).toBeUndefined();

    const ofAnotherBuild = [logged(0n), logged(1n, 2n)];
    expect(asDeclared(ofAnotherBuild, await declared(APPLY))).toEqual(ofAnotherBuild);
  });
});

test.each([
  ['__global__ void k(const float *__restrict__ in, Pair<int, 2> p, int n = 4) {', ['in', 'p', 'n']],
  [
    '__global__ void __launch_bounds__(128) k(\n  float a[], // out (rows)\n  unsigned /* unused */)\n{',
    ['a', undefined],
  ],
  ['__global__ void k(const View, ns::View, unsigned int, void (*f)(int)) {', Array(4).fill(undefined)],
  ['__global__ void k(int old);\n__global__ void k(long n) {', ['n']],
  ['template <class... T> __global__ void k(T... all) {', undefined],
  ['__global__ void k(\n#if A\nint a\n#else\nint b\n#endif\n) {', undefined],
  ['__global__ void k(int a) {\n}\nKERNEL void k(long b) {', undefined],
  ['__global__ void other(int a) { f(); }\nKERNEL void k(int b) {', undefined],
])('names in the source: %j', (source, names) => {
  const lines = `${source}\n  work();\n}`.split('\n');
  expect(parameterNames(lines, lines.length - 1, 'k')).toEqual(names);
});

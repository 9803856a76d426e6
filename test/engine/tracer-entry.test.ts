import { execFileSync, spawnSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { warplens } from '../support/cli';
import { folderWith } from '../support/files';
import { buildDriverClient, standInDriver, tracerFixture } from '../support/stand-in';

const trace = async (command, options = [], cwd = undefined) =>
  (await warplens(['trace', '--json', ...options, '--', ...command], { cwd })).json;

function compile(source, flags) {
  const folder = folderWith({ 'unit.c': source });
  execFileSync('gcc', ['-g', `-I${tracerFixture('')}`, 'unit.c', '-o', 'unit', ...flags], { cwd: folder });
  return join(folder, 'unit');
}

const HELLO = '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }';
const library = (source, flags = []) => compile(source, ['-shared', '-fPIC', ...flags]);
/** As allocators have: more than the dynamic linker keeps spare. */
const largeTls = () =>
  library('__attribute__((tls_model("initial-exec"))) __thread char big[65536]; char *at(void) { return big; }');
const linking = (path) => ['-Wl,--no-as-needed', path];

test.for([
  ['AddressSanitizer', () => ['-fsanitize=address']],
  ['ThreadSanitizer', () => ['-fsanitize=thread']],
  ['LeakSanitizer', () => ['-fsanitize=leak']],
  ['jemalloc', () => linking('-l:libjemalloc.so.2')],
  ['much thread-local storage', () => linking(largeTls())],
  ['gprof', () => ['-pg']],
])('a program with %s runs as it does alone, with CUDA or without', async ([, flags], { skip }) => {
  const [hello, client, cwd] = [compile(HELLO, flags()), buildDriverClient(flags()), folderWith({})];
  skip(spawnSync(hello, { cwd }).status !== 0, 'It does not run alone on this machine.');
  expect((await trace([hello], [], cwd)).program).toMatchObject({ exitCode: 0, output: 'hello\n' });
  const { program, launches } = await trace([client, 'none', '3'], [], cwd);
  expect([program.exitCode, program.output, launches.length]).toEqual([0, '', 3]);
});

test('AddressSanitizer starts whether a script or the program sets its options', async () => {
  const own = 'const char *__asan_default_options(void) { return "detect_leaks=0"; }\n';
  const [plain, withDefaults] = [HELLO, own + HELLO].map((source) => compile(source, ['-fsanitize=address']));
  const { program } = await trace(['sh', '-c', 'ASAN_OPTIONS=protect_shadow_gap=0 "$0" && "$1"', plain, withDefaults]);
  expect(program).toMatchObject({ exitCode: 0, output: 'hello\nhello\n' });
});

test('the user’s preloaded library stays first, and only a process with CUDA gets the tracer', async () => {
  const script = 'echo "$LD_PRELOAD"; grep -c libwarplens-tracer /proc/self/maps; "$0" none 2';
  const options = ['--env', 'LD_PRELOAD=libjemalloc.so.2'];
  const { program, launches } = await trace(['sh', '-c', script, buildDriverClient()], options);
  expect(program.output).toMatch(/^libjemalloc\.so\.2:\S+loader\.so\n0\n$/);
  expect(launches).toHaveLength(2);
});

const PLUGIN = `#include "stand-in.h"
static int (*const volatile allocate)(pointer *, size_t) = cuMemAlloc_v2;
__attribute__((constructor)) static void start(void) { cuInit(0); }
void work(void) { pointer data; allocate(&data, 64); cuMemFree_v2(data); }`;
const HOST = `#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
int main(int count, char **words) {
  clearenv();
  for (int round = 0; round < 2; round++) {
    void *plugin = dlopen(words[1], RTLD_LAZY | (count > 2 ? RTLD_DEEPBIND : 0));
    ((void (*)(void))dlsym(plugin, "work"))();
    dlclose(plugin);
  }
}`;

test.each([
  ['lazy binding', [], []],
  ['no PLT', ['-fno-plt'], []],
  ['bound at once', ['-Wl,-z,now,-z,relro'], []],
  ['no PLT, and its own symbols first', ['-fno-plt'], ['deep']],
])('sees a plugin that brings the driver and takes it away again: %s', async (_, flags, args) => {
  const driver = standInDriver();
  const plugin = library(PLUGIN, [driver, `-Wl,--disable-new-dtags,-rpath,${dirname(driver)}`, ...flags]);
  const { calls } = await trace([compile(HOST, ['-ldl']), plugin, ...args]);
  const round = ['cuInit:3', 'cuMemAlloc:4', 'cuMemFree:4'];
  expect(calls.map(({ name, location }) => `${name}:${location?.line}`)).toEqual([...round, ...round]);
});

test('a refused launch does not wait for ever behind a kernel that waits for the host', async () => {
  const { json } = await warplens(['report', '--json', '--', buildDriverClient(), 'blocked']);
  expect(json.program).toMatchObject({ exitCode: 0, output: expect.stringMatching(/^1\s*$/) });
  expect(json.findings).toMatchObject([{ kind: 'failed-launch', kernel: 'scale' }]);
});

test('goes on after an exec', async () => {
  const source = `#include "stand-in.h"
#include <unistd.h>
int main(int count, char **words) { cuInit(0); return execv(words[1], words + 1); }`;
  const driver = standInDriver();
  const first = compile(source, [driver, `-Wl,--disable-new-dtags,-rpath,${dirname(driver)}`]);
  const command = [first, first, buildDriverClient(), 'fault'];
  expect((await trace(command)).findings).toMatchObject([{ kind: 'illegal-address', kernel: 'faulty' }]);
  const { json } = await warplens(['report', '--json', '--', ...command]);
  expect(json.findings).toMatchObject([{ kind: 'illegal-address', kernel: 'faulty' }]);
});

test('under the debugger, a child’s fault is told', async () => {
  const { json } = await warplens(['report', '--json', '--', '/bin/sh', '-c', '"$0" fault; true', buildDriverClient()]);
  expect(json.findings).toMatchObject([{ kind: 'illegal-address', kernel: 'faulty' }]);
});

import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { unpack } from '../../main/engine/control/targets/packed';
import { LocalHost } from '../../main/engine/hosts/local';
import { sanitizerLog } from '../../protocol/sanitizer';
import { stackFrames } from '../../protocol/session';
import { openFile, targetBeingChecked } from '../../protocol/start';
import { savedTrace } from '../../protocol/trace';
import { warplens } from '../support/cli';
import { buildHostProgram, dumpPath, folderWith, isAlive, root, temporaryFolder } from '../support/files';
import { buildDriverClient, tracerFixture } from '../support/stand-in';
import { newEngine } from '../support/vitest';

const pack = (program, input) => execFileSync(program, ['-1', '-c'], { input, maxBuffer: 2 ** 28 });
const half = (bytes) => bytes.subarray(0, bytes.length / 2);
const flipped = (bytes) => Buffer.from(bytes).fill(0x55, bytes.length >> 1, (bytes.length >> 1) + 4);

const dump = gunzipSync(readFileSync(dumpPath('misaligned')));
const trace = gunzipSync(readFileSync(tracerFixture('pytorch.wltrace.gz')));
const xml = readFileSync(join(root, 'test/fixtures/sanitizer/memcheck-out-of-bounds.xml'));
const text = `========= COMPUTE-SANITIZER
========= Invalid __global__ write of size 4 bytes
=========     at fill(int *)+0x70 in /src/fill.cu:7
=========     by thread (3,0,0) in block (1,0,0)
=========     Address 0x7f0000000400 is out of bounds
========= 
========= ERROR SUMMARY: 1 error
`;
const packed = { xz: pack('xz', dump), zstd: pack('zstd', dump) };
const folder = folderWith({
  ...packed,
  'half-xz': half(packed.xz),
  'half-zstd': half(packed.zstd),
  'flipped-xz': flipped(packed.xz),
  'flipped-zstd': flipped(packed.zstd),
  'half-dump': half(dump),
  'notes.txt': 'hello',
  trace,
  'packed-trace': gzipSync(trace),
  'half-trace': half(trace),
  'half-packed-trace': half(gzipSync(trace)),
  'flipped-trace': flipped(trace),
  xml,
  'packed-xml': pack('xz', xml),
  text,
  'job-output': `${'epoch done\n'.repeat(20_000)}${text}`,
});

/** As in a small container. */
function pathWithoutUnpackers() {
  const bin = temporaryFolder();
  for (const name of readdirSync('/usr/bin'))
    if (!/^(xz|zstd)$/.test(name)) symlinkSync(`/usr/bin/${name}`, join(bin, name));
  const folders = process.env.PATH.split(':').filter(
    (one) => !spawnSync('ls', [`${one}/xz`, `${one}/zstd`]).stdout.length,
  );
  return [bin, ...folders].join(':');
}
const bare = { ...process.env, PATH: pathWithoutUnpackers() };

describe.each([
  ['with their programs', process.env],
  ['without their programs', bare],
])('xz and zstd %s', (_, env) => {
  test.for([
    ['xz', undefined],
    ['zstd', undefined],
    ['xz', { kind: 'prefix', command: 'env' }],
    ['zstd', { kind: 'prefix', command: 'env' }],
  ])('a dump in %s opens, through %j', async ([name, connection]) => {
    const engine = await newEngine({ env }).open({ kind: 'dump', path: join(folder, name), connection });
    expect(engine.state.stop.exception).toMatchObject({ name: 'Warp Misaligned Address', location: { line: 18 } });
  });

  test.for(['half-xz', 'half-zstd', 'flipped-xz', 'flipped-zstd'])('%s is refused', (name) =>
    expect(newEngine({ env }).open({ kind: 'dump', path: join(folder, name) })).rejects.toThrow(
      'could not be unpacked',
    ),
  );

  test.for(['xz', 'zstd'])('%s gives every byte of a long file, and no more than the limit', async (program) => {
    const content = Buffer.concat([randomBytes(2 ** 21), Buffer.alloc(2 ** 24), randomBytes(1000)]);
    const source = join(folderWith({ source: pack(program, content) }), 'source');
    const host = new LocalHost(env, folder);
    try {
      const whole = await unpack(host, source, program, 2 ** 30);
      expect([whole.damage, readFileSync(whole.path).equals(content)]).toEqual([undefined, true]);
      expect(await unpack(host, source, program, 1000)).toMatchObject({ size: 1000, damage: undefined });
    } finally {
      await host.close();
    }
  });
});

const report = (...args) => warplens(['report', '--json', ...args], { cwd: folder });

test('the command has its own xz and zstd', async () => {
  const { code, json } = await warplens(['report', '--json', 'xz', 'zstd'], { cwd: folder, env: bare });
  expect([code, json]).toMatchObject([1, { complete: true, findings: [{ dumps: ['xz', 'zstd'] }] }]);
});

test.for([
  [['trace'], 0, true],
  [['packed-trace'], 0, true],
  [['--via', 'env', 'packed-trace'], 0, true],
  [['half-trace'], 2, false],
  [['half-packed-trace'], 2, false],
  [['flipped-trace'], 2, false],
])('report %j of a correct run exits with %i', async ([args, code, complete]) => {
  expect(await report(...args)).toMatchObject({ code, json: { complete, findings: [] } });
});

test.for(['mistakes', 'fault'])('report tells the findings of a saved trace of %s', async (mode) => {
  const path = join(temporaryFolder(), 'run');
  const traced = await warplens(['trace', '--json', '--out', path, '--', buildDriverClient(), mode]);
  expect(traced.json.findings).not.toEqual([]);
  const { code, json } = await report(path);
  expect([code, json.findings.map(({ summary }) => summary)]).toEqual([
    1,
    traced.json.findings.map(({ summary }) => summary),
  ]);
});

test('report does not pass a saved trace of a program that a signal ended', async () => {
  const path = join(temporaryFolder(), 'run');
  await warplens(['trace', '--out', path, '--', buildDriverClient(), 'killed']);
  expect(await report(path)).toMatchObject({ code: 1, json: { program: { signal: 'SIGKILL' } } });
});

test.for([['xml'], ['packed-xml'], ['--via', 'env', 'packed-xml'], ['text'], ['job-output']])(
  'report %j tells the findings of a sanitizer log',
  async (args) => {
    const { code, json } = await report(...args);
    expect([code, json.title, json.findings[0].kind]).toEqual([1, args.at(-1), 'illegal-address']);
  },
);

test('a file or a target that cannot be opened leaves the session as it is, and so do a trace and a log', async () => {
  const engine = await newEngine().open({ kind: 'launch', program: buildHostProgram('tensors.cc'), stopAtEntry: true });
  const before = await engine.go();
  const open = (name) => engine.call(openFile, { path: join(folder, name) });
  for (const [attempt, cause] of [
    [() => open('notes.txt'), 'not a GPU core dump'],
    [() => open('half-dump'), 'cut off'],
    [() => open('half-xz'), 'could not be unpacked'],
    [() => open('absent.nvcudmp'), 'does not exist'],
    [() => engine.open({ kind: 'launch', program: join(folder, 'absent') }), 'does not exist'],
    [() => engine.open({ kind: 'attach', pid: spawnSync('true').pid }), 'There is no process'],
    [() => engine.open({ kind: 'dump', path: 'x', connection: { kind: 'prefix', command: 'false' } }), 'false'],
  ])
    await expect(attempt()).rejects.toThrow(cause);
  expect([await open('packed-trace'), await open('text')]).toEqual(['trace', 'sanitizer-log']);
  expect(engine.latest(savedTrace)).toMatchObject({ live: false });
  expect(engine.latest(sanitizerLog).findings).toHaveLength(1);
  expect([engine.state, engine.latest(targetBeingChecked)]).toEqual([before, undefined]);
  const { frames } = await engine.call(stackFrames, {
    stop: before.stop.id,
    thread: before.stop.thread,
    from: 0,
    count: 1,
  });
  expect(frames[0].function).toBe('main');

  expect(await open('xz')).toBe('dump');
  expect([engine.state.stop.reason, isAlive(before.pid)]).toEqual(['dump', false]);
});

test('of two targets that are being checked the later one wins, and closing leaves nothing of either', async () => {
  const scratch = temporaryFolder();
  const engine = await newEngine({ env: { ...process.env, TMPDIR: scratch } }).openDump('misaligned');
  const outcomes = await Promise.allSettled([engine.openDump('assert'), engine.openDump('frozen')]);
  expect(outcomes).toMatchObject([{ reason: { code: 'cancelled' } }, { status: 'fulfilled' }]);
  expect(engine.state.target.path).toBe(dumpPath('frozen'));
  const [last] = await Promise.allSettled([engine.openDump('assert'), engine.close()]);
  expect([last.reason.code, engine.state]).toEqual(['cancelled', undefined]);
  expect(readdirSync(scratch).filter((name) => name.startsWith('warplens-'))).toEqual([]);
});

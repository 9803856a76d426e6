import { describe, expect, test } from 'vitest';
import { summarise } from '../../common/sweep-summary';
import { runConsoleCommand } from '../../protocol/console';
import { compareThreads, MAX_PINS, pinnedThreads, togglePin } from '../../protocol/pins';
import { restartSession, stackFrames } from '../../protocol/session';
import { warplens } from '../support/cli';
import { gpu } from '../support/engine';
import { dumpPath } from '../support/files';
import { readingsOf, sweep, textsOf } from '../support/sweeps';
import { newEngine } from '../support/vitest';

const count = (length, make) => Array.from({ length }, (_, at) => make(at));
const blockOf = (thread) => ({ kind: 'block', thread });
/** Only cuda-gdb knows the comma operator. */
const forDebugger = (expression) => `(0, ${expression})`;

describe.each([
  ['all at once', (expression) => expression, undefined],
  ["by cuda-gdb's script", forDebugger, undefined],
  ['by MI commands, as without Python', forDebugger, 'python gdb.MICommand = None'],
])('%s', (_, spell, sabotage) => {
  async function open(dump) {
    const engine = await newEngine().openDump(dump);
    if (sabotage) await engine.call(runConsoleCommand, { line: sabotage });
    return engine;
  }

  test('values are found by function, whatever the depth, and the selection stays', async () => {
    const engine = await open('frozen');
    const { selection } = engine.state;
    const sent = [];
    engine.session.gdb.on('traffic', (direction, line) => direction === 'sent' && sent.push(line));
    const inBlock = async (expression) =>
      textsOf(await sweep(engine, spell(expression), blockOf(gpu(3, 0)), engine.here()));
    expect(await inBlock('square')).toEqual(count(128, (t) => String(t * t)));
    expect(await inBlock('window')).toEqual(count(128, (t) => `{${383 + t}, ${384 + t}, ${385 + t}}`));
    expect(await inBlock('scaled')).toEqual(count(128, (t) => String(t / 2)));
    // One thread's unreadable value leaves the rest.
    expect(await inBlock('*(threadIdx.x == 5 ? flag + (1L << 40) : flag)')).toEqual(
      count(128, (t) => (t === 5 ? 'unreadable' : '0')),
    );
    expect(engine.state.selection).toBe(selection);
    if (sabotage) expect(sent.join()).not.toMatch(/\d-warplens-read-lanes/);
    expect(/square/.test(sent.join())).toBe(spell === forDebugger);
  });

  test("a name means in every thread what it means in the user's frame", async () => {
    const engine = await open('scopes');
    const at = (x, y) => gpu([1, 1, 0], [x, y, 0], 1);
    /** Asks from a function of one thread. Each row of 8 threads waits in another place, and the last has exited. */
    const from = async (thread, name, expression) => {
      const { frames } = await engine.call(stackFrames, { stop: engine.state.stop.id, thread });
      const frame = frames.find((candidate) => candidate.function.includes(name)).level;
      return textsOf(await sweep(engine, spell(expression), blockOf(thread), { scope: { thread, frame } }));
    };
    const only = (row, textOf) => count(56, (id) => (id >> 3 === row ? (textOf(id) ?? 'error') : 'error')).map(String);

    expect(await from(at(0, 0), 'left', 'depth')).toEqual(only(0, (id) => 100 + id));
    expect(await from(at(0, 1), 'spin', 'depth')).toEqual(only(1, (id) => 200 + id));
    // The odd threads of that row are in the same function, where the name is the global's.
    expect(await from(at(0, 2), 'hides', 'level')).toEqual(only(2, (id) => (id % 2 ? undefined : 300 + id)));
    // `spin` has reused the registers of `this`.
    expect(await from(at(0, 3), 'fill', 'level')).toEqual(only(3, (id) => 400 + id));
    // 12.4 cannot follow a caller's reference.
    if (spell !== forDebugger || engine.state.debugger.version !== '12.4')
      expect(await from(at(0, 3), 'fill', 'share')).toEqual(only(3, (id) => id / 4));
    expect(await from(at(1, 2), 'hides', 'level')).toEqual(count(56, () => '-1'));
    expect(await from(at(0, 4), 'names', 'tank')).toEqual(count(56, (id) => `{level = ${400 + id}}`));
  });
});

test('without a frame to go by, each value says whose it is', async () => {
  const engine = await newEngine().openDump('scopes');
  const readings = readingsOf(await sweep(engine, 'level', blockOf(gpu([0, 0, 0], 0, 1))));
  expect([0, 16, 17, 24].map((id) => [readings[id].value.text, readings[id].function])).toEqual([
    ['-1', undefined],
    ['316', 'hides'],
    ['-1', undefined],
    ['424', 'Tank::fill'],
  ]);
});

test('registers are read in an optimised build, but not those that the kernel lacks', async () => {
  const engine = await newEngine().openDump('out-of-bounds-light');
  const { thread } = engine.state.selection;
  const inWarp = (expression) => sweep(engine, expression, { kind: 'warp', thread }, engine.here());
  expect(summarise(await inWarp('$R2')).formula).toMatch(/ \+ 4·threadIdx.x$/);
  for (const expression of ['$r2', 'index'])
    expect(textsOf(await inWarp(expression))).toEqual(count(32, () => 'error'));
  // 12.4 does not say how many registers a kernel has.
  const lacking = engine.state.debugger.version === '12.4' ? 'unreliable' : 'error';
  expect(textsOf(await inWarp('$R200'))).toEqual(count(32, () => 'error'));
  expect(textsOf(await inWarp(forDebugger('$R200')))).toEqual(count(32, () => lacking));
});

test('a sweep refuses to write, names a syntax error, and can be cancelled', async () => {
  const engine = await newEngine().openDump('frozen');
  const all = { kind: 'all' };
  await expect(sweep(engine, 'square++', all)).rejects.toMatchObject({ code: 'bad-input' });
  await expect(sweep(engine, 'square +', all)).rejects.toThrow(/syntax error/);
  const cancel = new AbortController();
  await expect(sweep(engine, 'square', all, { signal: cancel.signal, onUpdate: () => cancel.abort() })).rejects.toThrow(
    /abort/,
  );
  expect(summarise(await sweep(engine, 'id', all)).formula).toBe('threadIdx.x + 128·blockIdx.x');
});

test('a cancelled sweep goes on where it was', async () => {
  const engine = await newEngine().openDump('frozen');
  const [expression, all, cancel] = [forDebugger('id'), { kind: 'all' }, new AbortController()];
  let before;
  const onUpdate = (result) => {
    before = result;
    if (result.read > 0) cancel.abort();
  };
  await sweep(engine, expression, all, { signal: cancel.signal, onUpdate }).catch(() => {});
  const read = before.read;
  expect(read).toBeGreaterThan(0);
  const lanes = [];
  engine.session.gdb.on('traffic', (direction, line) => {
    if (direction === 'sent')
      lanes.push(...(/-warplens-read-lanes \d+ \d+ \d+ (\S+)/.exec(line)?.[1].split(',') ?? []));
  });
  expect(textsOf(await sweep(engine, expression, all))).toEqual(count(1024, String));
  expect(lanes.length).toBeLessThanOrEqual(1024 - read);
});

test('a typo is refused without visiting the threads', async () => {
  const engine = await newEngine().openDump('scopes');
  const sent = [];
  engine.session.gdb.on('traffic', (direction, line) => direction === 'sent' && sent.push(line));
  const result = await sweep(engine, 'dept', { kind: 'all' }, engine.here());
  expect(new Set(readingsOf(result).map(({ value }) => value.reason))).toEqual(
    new Set(['No symbol "dept" in current context.']),
  );
  expect(sent.filter((line) => line.includes('dept')).length).toBeLessThan(4);
});

test.each([(text) => text, forDebugger])('minimum and maximum are exact above 2^53', async (spell) => {
  const engine = await newEngine().openDump('frozen');
  for (const base of [2n ** 62n, -(2n ** 62n)]) {
    const result = await sweep(engine, spell(`${base} + (int)(threadIdx.x + 5) % 128`), blockOf(gpu(3, 0)));
    const { min, max, pattern } = summarise(result);
    expect([min, max, result.textAt(min), result.textAt(max), pattern]).toEqual([
      123,
      122,
      `${base}`,
      `${base + 127n}`,
      undefined,
    ]);
  }
});

test('pinned threads are compared by function, and one that is gone says so', async () => {
  const engine = await newEngine().openDump('scopes');
  const threads = [0, 1, 7].map((row) => gpu([0, 0, 0], [2, row, 0], 1));
  const { columns, functions } = await engine.call(compareThreads, { stop: engine.state.stop.id, threads });
  const texts = (name, variable) =>
    functions
      .find((entry) => entry.name === name)
      .rows.find((row) => row.name === variable)
      .values.map((value) => value?.text);
  expect(texts('names', 'tank')).toEqual(['{level = 402}', '{level = 410}', undefined]);
  expect(texts('left', 'depth')).toEqual(['102', undefined, undefined]);
  expect(texts('right', 'depth')).toEqual([undefined, '210', undefined]);
  expect(columns[2].absence).toMatch(/has exited/);
});

test('pins outlast a restart, but not a change of program, and are few', async () => {
  const engine = await newEngine().openDump('hang');
  const pins = count(MAX_PINS, (at) => gpu(1, at));
  for (const thread of [gpu(1, 99), gpu(1, 99), ...pins]) await engine.call(togglePin, { thread });
  await expect(engine.call(togglePin, { thread: gpu(1, 99) })).rejects.toThrow(/limit/);
  await engine.call(restartSession, undefined);
  expect(engine.latest(pinnedThreads)).toEqual(pins);
  await engine.openDump('frozen');
  expect(engine.latest(pinnedThreads)).toEqual([]);
});

describe('the command line', () => {
  test('threads', async () => {
    const { code, json } = await warplens(['threads', dumpPath('hang'), '--json']);
    expect(code).toBe(0);
    expect(json).toMatchObject({
      version: 1,
      total: 128,
      groups: [
        { file: '/srv/cases/faults.cu', line: 47, function: 'wait_for_flag', count: 96, waiting: 'barrier' },
        { line: 45, count: 32 },
      ],
    });
    expect(json.groups[1]).not.toHaveProperty('waiting');
    expect((await warplens(['threads', dumpPath('frozen')])).stdout).toMatch(
      /864 {2}frozen.cu:38 {2}reduce {2}waiting at a barrier/,
    );
  });

  test('values', async () => {
    const { json } = await warplens(['values', dumpPath('frozen'), '--expr', 'square', '--block', '3,0,0', '--json']);
    expect(json.values).toMatchObject(
      count(128, (t) => ({ block: [3, 0, 0], thread: [t, 0, 0], value: String(t * t) })),
    );
    const { stdout } = await warplens(['values', dumpPath('out-of-bounds'), '--expr', 'index']);
    expect(stdout.split('\n').filter((line) => line.includes('outlier'))).toEqual([
      expect.stringMatching(/\(101,0,0\) +658203738112/),
    ]);
  });

  test('values --all needs no cuda-gdb for an ordinary expression, and says the same as with it', async () => {
    const run = (expression, ...more) =>
      warplens(['values', dumpPath('scopes'), '--all', '--expr', expression, '--json', ...more]);
    const [direct, asked] = await Promise.all([
      run('ripple + id', '--debugger', '/bin/false'),
      run(forDebugger('ripple + id')),
    ]);
    const comparable = ({ json }) => ({
      ...json,
      values: json.values.map((row) => ({ ...row, unavailable: !!row.unavailable })),
    });
    expect(direct.json.max).toBe('489');
    expect(comparable(direct)).toEqual(comparable(asked));
  });

  test('a stale register and an exited thread have a reason and no value', async () => {
    const valuesOf = async (expression) =>
      (await warplens(['values', dumpPath('assert'), '--expr', expression, '--json'])).json.values;
    const labels = await valuesOf('label');
    expect(labels.filter(({ value }) => value !== undefined)).toEqual([]);
    expect([labels[36].unavailable, labels[37].unavailable]).toEqual([
      expect.stringMatching(/exited/),
      expect.stringMatching(/assertion/),
    ]);
    expect((await valuesOf('classes'))[37].value).toBe('10');
  });

  test.each([
    [['--expr', 'nonsense'], /No symbol "nonsense"/],
    [['--expr', 'flag', '--block', '99'], /outside the grid/],
    [['--expr', 'flag', '--block', '0'], /not on the GPU/],
  ])('values %j cannot be done', async (args, message) => {
    expect(await warplens(['values', dumpPath('hang'), ...args])).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });
});

import fc from 'fast-check';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { BareDebugger } from '../../bench/support/bare-debugger';
import { valueAt } from '../../common/value-text';
import { quote } from '../../gdbmi/quote';
import { DeviceCode } from '../../main/engine/backends/dump/cubin/device-code';
import { DeviceFrames } from '../../main/engine/backends/dump/cubin/frames';
import { evaluate } from '../../main/engine/expression/evaluate';
import { parse } from '../../main/engine/expression/parse';
import { Declined } from '../../main/engine/model/device-frame';
import { DUMPS, dumpState, residentCells, unpackedDump } from '../support/dumps';
import { chooser, PLAIN, randomExpression } from '../support/expressions';

const EXPRESSIONS_PER_FRAME = 25;
const REGISTERS = ['$R0', '$R1', '$R2', '$R4', '$R7', '$R15', '$R16', '$R20', '$P0', '$P1', '$UR4', '$UP0'];

async function open(name) {
  const state = await dumpState(name);
  const frames = new DeviceFrames(state, new DeviceCode(state.modules));
  /** The value in one thread, out of those of all threads that have its call stack. */
  const valueIn = async (cell, level, text) => {
    const frame = (await frames.of(cell))[level];
    const cells = residentCells(state).filter((other) => state.stackOf[other] === state.stackOf[cell]);
    const part = (await evaluate(parse(text, frame), state, frame, cells)).find((some) => some.cells.includes(cell));
    return valueAt(part, part.cells.indexOf(cell));
  };
  return { state, frames, valueIn };
}

/** What differs only in the way it is written. Without -G, cuda-gdb prints as C does, which has no `true`. */
const plain = (text) =>
  text
    .replace(/^(0x[\da-f]+) ["<].*/s, '$1')
    .replace(/^true$/, '1')
    .replace(/^false$/, '0')
    .replace(/^-?nan\(.*/, 'nan')
    .replace(/^0x4000000000(?=[\da-f]{6}$)/, '0x');

/** How cuda-gdb is asked where it is known to be wrong. */
const WORKAROUNDS = {
  // It cannot cast a pointer that is a kernel's parameter.
  cast: (pointer) => `(${pointer}+0)`,
  // It shifts -1 to 0.
  shiftRight: (a, b) => `(${a} < 0 ? ~(~${a} >> ${b}) : ${a} >> ${b})`,
};

/** Each other case in which cuda-gdb is known to be wrong. */
const KNOWN_WRONG = {
  'it drops the sign of a negative number that overflows its type': ({ steps }) =>
    steps.some((values) => {
      const [ours, theirs] = values.map((value) => /^-?\d+/.exec(value?.text ?? '')?.[0]);
      return ours && theirs && ours !== theirs && (BigInt(ours) + BigInt(theirs)) % 256n === 0n;
    }),
  'it refuses arithmetic on two booleans': ({ theirs }) => /operation on booleans/.test(theirs.error ?? ''),
  'it wants a value for the side of && or || that is not evaluated': ({ text, theirs }) =>
    /&&|\|\|/.test(text) && /optimized out|not available/.test(theirs.error ?? ''),
  'it gives a number where C leaves a shift or a cast undefined': ({ ours }) => /out of range/.test(ours.reason ?? ''),
  'it reads 0 from a register that the kernel lacks': ({ ours }) => /no such register/.test(ours.reason ?? ''),
  'it reads a register that a call has overwritten': ({ ours, level }) =>
    level > 0 && /has overwritten/.test(ours.reason ?? ''),
  'a cast makes it forget that a pointer is into shared or local memory': ({ text, theirs }) =>
    text.includes(' *)') && /Cannot access memory at address 0x(4000000000)?[\da-f]{1,6}$/.test(theirs.error ?? ''),
  'from 13.2 on, it follows a cast pointer on the host alone': ({ text, theirs, version }) =>
    !/cuda-gdb (12|13\.[01])\b/.test(version) &&
    text.includes(' *)') &&
    /Cannot access memory/.test(theirs.error ?? ''),
  'below an inlined call, it does not unwind the outermost calls': ({ belowSkippedCall }) => belowSkippedCall,
  "from 13 on, it reads a caller's references from the innermost frame": ({ text, references }) =>
    references.some((name) => new RegExp(`\\b${name}\\b`).test(text)),
};

/** cuda-gdb 13 reads a caller's variables from the innermost frame unless they are exactly one register. */
async function fromSingleRegisters(gdb, name, type) {
  const refusal = await gdb.send(`-data-evaluate-expression &${name}`).then(
    () => '',
    ({ message }) => message,
  );
  const places = /in register (.*)/.exec(refusal)?.[1] ?? '';
  const [low, high] = places.replace(/\$\(spilled @ \[R1\](\+\w+)\)/g, '*(@local unsigned*)($R1$1)').split('/');
  if (!high) return name;
  const bits = `((unsigned long)${high}<<32|${low})`;
  return type.dtype === 'f64' ? `((double[1])${bits})[0]` : `((typeof(${name}))${bits})`;
}

describe('the evaluator agrees with cuda-gdb on random expressions', () => {
  const counts = { all: 0, declined: 0, available: 0, excused: 0 };
  afterAll(() => {
    if (counts.all === 0) return;
    expect(counts.declined).toBeLessThan(counts.all * 0.1);
    expect(counts.excused).toBeLessThan(counts.all * 0.1);
    expect(counts.available).toBeGreaterThan(counts.all * 0.6);
  });

  test.for(DUMPS)('%s', async (name, { skip }) => {
    const [{ state, frames, valueIn }, gdb] = await Promise.all([open(name), BareDebugger.start()]);
    onTestFinished(() => gdb.close());
    const { output } = await gdb.send('-gdb-version');
    skip(/cuda-gdb 12\.[0-8]\b/.test(output), 'Before 12.9, its registers are signed and it reads no predicates.');
    await gdb.openDump(unpackedDump(name));
    const ask = (text) =>
      gdb.send(`-data-evaluate-expression ${quote(text)}`).then(
        ({ fields }) =>
          /^<(optimized|error|unavail|not saved)|^void$/.test(fields.value)
            ? { error: fields.value }
            : { text: fields.value },
        ({ message }) => ({ error: message }),
      );
    const cells = residentCells(state);

    const agrees = async (seed) => {
      const choose = chooser(seed);
      const stack = choose.below(state.stacks.length);
      const cell = choose.pick(cells.filter((some) => state.stackOf[some] === stack));
      const stackFrames = await frames.of(cell);
      const level = choose.below(Math.min(stackFrames.length, 5));
      const { kernel, block, thread } = state.threadOf(cell);
      await gdb.send(`-cuda-focus-switch kernel ${kernel} block ${block} thread ${thread}`);
      await gdb.send(`-stack-select-frame ${level}`);
      const listed = await gdb.send('-stack-list-variables --no-values').then(
        ({ fields }) => fields.variables,
        () => [],
      );
      const frame = stackFrames[level];
      const variables = new Map(listed.map((row) => [row.name, frame.variable(row.name).type]));
      if (frame.variable('level')) variables.set('level', frame.variable('level').type);
      const spelt = new Map();
      for (const [own, type] of level > 0 ? variables : []) spelt.set(own, await fromSingleRegisters(gdb, own, type));
      const isMember = frame.variable('level')?.scope === 'member';
      if (isMember) spelt.set('level', `${spelt.get('this')}->level`);
      const references = level > 0 ? [...variables].filter(([, type]) => type.isReference).map(([own]) => own) : [];

      const isCall = (at) =>
        stackFrames[at].pc !== stackFrames[at + 1]?.pc || stackFrames[at].symbol === stackFrames[at + 1].symbol;
      const calls = [...stackFrames.keys()].filter(isCall);
      const belowSkippedCall = calls.some((at) => at >= calls.length - 1 && at < level);

      const dialect = { ...WORKAROUNDS, name: (own) => spelt.get(own) ?? own };
      const cases = [...variables.keys(), 'threadIdx'].map((own) =>
        [own, dialect.name(own)].map((text) => ({ text, parts: [] })),
      );
      for (let left = EXPRESSIONS_PER_FRAME; left > 0; left--) {
        const own = choose.below(2 ** 32);
        cases.push([PLAIN, dialect].map((some) => randomExpression(chooser(own), variables, REGISTERS, some)));
      }
      const both = (text, forGdb) =>
        Promise.all([
          valueIn(cell, level, text).catch((error) => {
            if (!(error instanceof Declined)) throw error;
          }),
          ask(forGdb),
        ]);
      for (const [{ text, parts }, forGdb] of cases) {
        counts.all++;
        const [ours, theirs] = await both(text, forGdb.text);
        if (!ours) counts.declined++;
        else if (plain(ours.text ?? 'none') === plain(theirs.text ?? 'none')) {
          counts.available += Number(ours.state === 'available');
        } else {
          const steps = await Promise.all(parts.map((part, at) => both(part, forGdb.parts[at])));
          const facts = { text, ours, theirs, level, references, steps, belowSkippedCall, version: output };
          const isExcused = Object.values(KNOWN_WRONG).some((applies) => applies(facts));
          expect(isExcused || { block, thread, level, text, ours, theirs }).toBe(true);
          counts.excused++;
        }
      }
    };
    await fc.assert(fc.asyncProperty(fc.noBias(fc.nat()), agrees), {
      seed: 13,
      numRuns: Math.min(60, 5 + 5 * state.stacks.length),
      endOnFailure: true,
    });
  });
});

describe('what cuda-gdb gets wrong', () => {
  const thread = (kernel, block, at) => ({ kind: 'gpu', kernel, block, thread: at });

  test.each([
    // Thread 25 waits in spin(), below tank.fill(flag, share).
    ['scopes', thread(1, [0, 0, 0], [1, 3, 0]), 2, { share: '6.25', level: '425', '*this': '{level = 425}' }],
    [
      'scopes',
      thread(1, [0, 0, 0], [1, 3, 0]),
      3,
      { '-1 >> 25': '-1', '(short)-100000': '31072', '(bool)0.5': 'true', '-0.0': '-0' },
    ],
    [
      'frozen',
      thread(0, [0, 0, 0], [5, 0, 0]),
      0,
      { '*(float *)&partial[3]': '3', '*(short *)((char *)halves + 8)': '15360', '(char)200': "-56 '\\310'" },
    ],
    ['out-of-bounds', thread(0, [2, 0, 0], [101, 0, 0]), 0, { index: String(613 * 2 ** 30) }],
  ])('%s %j, frame %d', async (name, who, level, expected) => {
    const { state, valueIn } = await open(name);
    for (const [expression, text] of Object.entries(expected))
      expect([expression, await valueIn(state.cellOf(who), level, expression)]).toEqual([
        expression,
        { state: 'available', text },
      ]);
  });

  test('a register is not available outside its live range, nor after a failed assertion', async () => {
    const scopes = await open('scopes');
    const caller = scopes.state.cellOf(thread(1, [0, 0, 0], [1, 3, 0]));
    expect((await scopes.valueIn(caller, 2, 'flag')).state).toBe('optimized-out');
    expect((await scopes.valueIn(caller, 2, '$R4')).state).toBe('unreadable');
    const { state, valueIn } = await open('assert');
    expect((await valueIn(state.exceptionOf.findIndex(Boolean), 1, 'label')).state).toBe('unreliable');
  });

  test.each([
    'id++',
    'id = 1',
    'f(id)',
    'window[0]@2',
    '(@shared int *)0',
    '$pc',
    'id, id',
    '"a"',
    '&id',
    'idd',
    'id +',
  ])('%s is declined', async (text) => {
    const { state, valueIn } = await open('frozen');
    await expect(valueIn(state.cellOf(thread(0, [0, 0, 0], [5, 0, 0])), 0, text)).rejects.toThrow(Declined);
  });
});

import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { joinWords, splitWords } from '../../common/shell-words';
import { BuildOutput } from '../../main/engine/control/launching/build-output';
import { FrameReader } from '../../main/engine/hosts/remote/frames';

const SEEDED = { seed: 7, numRuns: 500 };
const tricky = fc.string({ unit: fc.constantFrom(...'aZ_1 \t\n\'"\\$`#=;*é文') });

test('words survive joining, for us and for a shell', () => {
  const words = fc.sample(tricky, SEEDED);
  expect(splitWords(joinWords(words), 'the line')).toEqual(words);
  const printed = execFileSync('sh', ['-c', `printf '%s\\0' ${joinWords(words)}`]).toString();
  expect(printed.split('\0').slice(0, -1)).toEqual(words);
});

test('frames are the same wherever the stream is cut', () => {
  const payloads = fc.array(fc.string({ unit: fc.constantFrom('MA', 'R', '\n', ' ', '\0') }));
  const roundTrip = (sent, size) => {
    const stream = Buffer.from(sent.map((payload, at) => `${payload}MARK ${at}.out 2\n`).join(''));
    const reader = new FrameReader('MARK');
    const frames = [];
    for (let at = 0; at < stream.length; at += size) frames.push(...reader.push(stream.subarray(at, at + size)));
    expect(frames).toEqual(sent.map((text, at) => ({ channel: `${at}.out`, status: 2, payload: Buffer.from(text) })));
  };
  fc.assert(fc.property(payloads, fc.integer({ min: 1, max: 30 }), roundTrip), SEEDED);
});

describe('build output', () => {
  test.for([
    ['k.cu(12): error: identifier "x" is undefined', 'error', '/w/k.cu', 12],
    ['/a b/k.cuh(3): warning #177-D: variable "y" was declared but never referenced', 'warning', '/a b/k.cuh', 3],
    ['\x1b[01m../src/a.cpp:7:3:\x1b[m fatal error: b.h: No such file', 'error', '/src/a.cpp', 7],
    ['ptxas k.ptx, line 9; error   : Unknown symbol', 'error', '/w/k.ptx', 9],
    ['In file included from a.c:1:', undefined, '/w/a.c', 1],
  ])('%j names its place', ([text, tone, file, line]) => {
    const output = new BuildOutput('/w');
    output.add(text);
    expect(output.lines).toMatchObject([{ tone, location: { file, line } }]);
  });

  test('a flood keeps its start, its first error and its end', () => {
    const output = new BuildOutput('/w');
    for (let at = 0; at < 10_000; at++) output.add(at % 3000 === 2999 ? `a.c:${at}: error: x` : `line ${at}`);
    const { lines, omitted } = output;
    expect([lines[0].text, lines.find(({ tone }) => tone).location.line, lines.at(-1).text, omitted]).toEqual([
      'line 0',
      2999,
      'line 9999',
      8000,
    ]);
  });
});

import { expect, test } from 'vitest';
import { codeAt, instructionsAround } from '../../main/engine/features/disassembly/instructions';
import { newEngine } from '../support/vitest';

test('the faulting instruction of an optimised dump is decoded, and its function read once', async () => {
  const engine = await newEngine().openDump('out-of-bounds-light');
  const { stop } = engine.session;
  const { thread, exception } = stop.info;
  const { before, at, after } = await instructionsAround(stop, thread, exception.pc, { before: 100, after: 2 });
  expect(at).toMatchObject({ location: { line: 8 }, sass: { opcode: 'LDG', writes: ['R5'] } });
  expect(before).toHaveLength(19);
  expect(after.map(({ sass }) => sass.opcode)).toEqual(['IMAD', 'STG']);

  const sent = [];
  engine.session.on('traffic', (_, line) => sent.push(line));
  const code = await codeAt(stop, thread, before[0].address);
  expect(code.instructions.every(({ sass }) => sass)).toBe(true);
  expect(sent.filter((line) => line.includes('-data-disassemble'))).toEqual([]);
  await expect(codeAt(stop, thread, '0x1000')).rejects.toMatchObject({ code: 'not-found' });
});

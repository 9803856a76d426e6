import { expect, test } from 'vitest';
import { codeAt, positionOf } from '../../main/engine/inspect/disassembly/instructions';
import { disassemble } from '../../protocol/disassembly';
import { readRegisterInLanes, readRegisters } from '../../protocol/registers';
import { buildHostProgram, folderWith } from '../support/files';
import { newEngine } from '../support/vitest';

test('the faulting instruction of an optimised dump is decoded, and its function read once', async () => {
  const engine = await newEngine().openDump('out-of-bounds-light');
  const { stop } = engine.session;
  const { thread, exception } = stop.info;
  const { instructions } = await codeAt(stop, thread, exception.pc);
  const position = positionOf(instructions, exception.pc);
  const [before, [at, ...after]] = [instructions.slice(0, position), instructions.slice(position, position + 3)];
  expect(at).toMatchObject({ location: { line: 8 }, sass: { opcode: 'LDG', writes: ['R5'] } });
  expect(before).toHaveLength(19);
  expect(after.map(({ sass }) => sass.opcode)).toEqual(['IMAD', 'STG']);

  const sent = [];
  engine.session.gdb.on('traffic', (_, line) => sent.push(line));
  const code = await codeAt(stop, thread, before[0].address);
  expect(code.instructions.every(({ sass }) => sass)).toBe(true);
  expect(sent.filter((line) => line.includes('-data-disassemble'))).toEqual([]);
  await expect(codeAt(stop, thread, '0x1000')).rejects.toMatchObject({ code: 'not-found' });
});

test('host code is listed with its lines and call targets, and has registers', async () => {
  const source = 'int twice(int x) { return 2 * x; }\nint main() {\n  return twice(0);\n}\n';
  const program = buildHostProgram(`${folderWith({ 'a.c': source })}/a.c`);
  const engine = await newEngine().open({ kind: 'launch', program, stopAtEntry: true });
  const { stop, selection } = await engine.go();
  const where = { stop: stop.id, thread: selection.thread };
  const listing = await engine.call(disassemble, { ...where, address: selection.frame.address });
  expect(listing.function).toBe('main');
  const call = listing.instructions.find(({ target }) => target);
  expect(call.location.line).toBe(3);
  expect((await engine.call(disassemble, { ...where, address: call.target })).function).toBe('twice');
  await expect(engine.call(disassemble, { ...where, address: '0x8' })).rejects.toMatchObject({ code: 'not-found' });

  const registers = await engine.call(readRegisters, where);
  expect(registers.find(({ name }) => /^(rip|pc)$/.test(name))).toMatchObject({
    bits: selection.frame.address,
    note: expect.stringContaining('main+'),
  });
});

test('only allocated registers are listed, and one is read in every lane', async () => {
  const engine = await newEngine().openDump('out-of-bounds-light');
  const where = { stop: engine.state.stop.id, thread: engine.state.selection.thread };
  const registers = await engine.call(readRegisters, where);
  const count = (group) => registers.filter((register) => register.group === group).length;
  expect(['predicate', 'uniform-predicate'].map(count)).toEqual([7, 7]);
  // 12.4 cannot tell which the kernel has.
  expect(count('general')).toBe(engine.state.debugger.version === '12.4' ? 255 : 16);
  expect(registers.find(({ name }) => name === 'R7').bits).toBe('0x260');

  const lanes = await engine.call(readRegisterInLanes, { ...where, name: 'R7' });
  expect(lanes.map(({ bits }) => Number(bits))).toEqual(Array.from({ length: 32 }, (_, lane) => 608 + lane));
  expect(lanes[5].thread.thread).toEqual([101, 0, 0]);
  const name = `R${count('general')}`;
  await expect(engine.call(readRegisterInLanes, { ...where, name })).rejects.toThrow(`no register ${name}`);
});

import { parsePlace } from '../../common/breakpoint-text';
import { addBreakpoint, breakpoints, removeBreakpoints } from '../../protocol/breakpoints';
import { disassemble, prepareStep } from '../../protocol/disassembly';
import { readRegisterInLanes, readRegisters } from '../../protocol/registers';
import { expect, test } from '../support/gpu';

test('an optimised kernel is stepped by instruction', async ({ gpu }) => {
  const program = await gpu.build('tour.cu', ['-O3', '-lineinfo', '-arch=native']);
  const engine = await gpu.engine().open({ kind: 'launch', program });
  const { id } = await engine.call(addBreakpoint, { place: parsePlace('tour.cu:29') });
  const { selection } = await engine.go();
  await engine.call(removeBreakpoints, { ids: [id] });
  const where = () => ({ stop: engine.state.stop.id, thread: engine.state.selection.thread });
  await engine.call(prepareStep, where());

  const listing = await engine.call(disassemble, { ...where(), address: selection.frame.address });
  const { instructions } = listing;
  const position = instructions.findIndex(({ address }) => address === selection.frame.address);
  expect((await engine.go('into-instruction')).selection.frame.address).toBe(instructions[position + 1].address);

  const read = instructions.findLastIndex(({ operands }) => operands.endsWith('SR_TID.X'));
  const after = instructions[Math.max(read + 1, position + 2)].address;
  await engine.call(addBreakpoint, { place: { kind: 'address', address: after } });
  expect(engine.latest(breakpoints)).toMatchObject([{ state: 'bound', place: { function: listing.function } }]);
  expect((await engine.go()).selection.frame.address).toBe(after);

  const registers = await engine.call(readRegisters, where());
  expect(registers.find(({ name }) => name === 'pc').bits).toBe(after);
  expect(registers.filter(({ group }) => group === 'general').length).toBeLessThan(100);
  const lanes = await engine.call(readRegisterInLanes, { ...where(), name: instructions[read].operands.split(',')[0] });
  expect(lanes.map(({ bits }) => Number(bits))).toEqual(Array.from({ length: 32 }, (_, lane) => lane % 16));
});

import { disassemble, type ListedInstruction, prepareStep, warpFault } from '../../../../protocol/disassembly';
import { readRegisterInLanes, readRegisters } from '../../../../protocol/registers';
import { demangleListings, prepareToStep } from '../../backends/cuda-gdb/disassembly';
import { warpOf } from '../../backends/cuda-gdb/faulted-warp';
import { registerInLanes, registersOf } from '../../backends/cuda-gdb/registers';
import type { SessionCore } from '../../control/session-core';
import type { Feature } from '../../engine';
import { memoize } from '../../memoize';
import { codeAt, type Instruction, positionOf } from './instructions';

/** Instructions on either side of the address. The listing crosses to the window at every step. */
const REACH = 1000;

const PARTS = /^(@!?U?P\w+\s+)?(\S+)\s*(.*)$/s;
const JUMPS = /^(BRA|JMP|BSSY|CALL\.REL|j|call|bl?$|b\.|[ct]bn?z)/;

const preparedFunctions = memoize<SessionCore, Set<string>>(() => new Set());

export const disassemblyFeature: Feature = (engine) => {
  engine.onSession((session) => session.hooks.configure.push(() => demangleListings(session.gdb)));

  engine.handle(disassemble, async ({ stop, thread, address }, { signal }) => {
    const code = await codeAt(engine.stop(stop), thread, address, { priority: 'bulk', signal });
    const all = code.instructions;
    const position = Math.max(0, positionOf(all, address));
    const from = Math.max(0, position - REACH);
    const to = position + REACH;
    return {
      function: code.function,
      start: all[0]?.address ?? address,
      instructions: all.slice(from, to).map(listed),
      earlier: all[from - 1]?.address,
      later: all[to]?.address,
    };
  });

  engine.handle(warpFault, async ({ stop: id, thread }) => {
    const stop = engine.stop(id);
    const focus = await stop.read({ thread, frame: 0 }, async (tx) => tx.thread);
    const warp = focus.kind === 'gpu' ? await warpOf(stop, focus) : undefined;
    return warp?.errorPc;
  });

  // A step that comes meanwhile waits only for what it would have had to do itself.
  engine.handle(prepareStep, async ({ stop: id }, { signal }) => {
    const stop = engine.stop(id);
    const { selection, abilities } = stop.session.state;
    if (selection?.thread.kind !== 'gpu' || !abilities.live || stop.info.exception) return;
    const { thread, frame } = selection;
    const prepared = preparedFunctions(stop.session);
    const key = `${thread.kernel} ${frame.function}`;
    if (prepared.has(key)) return;
    await stop.read(
      { thread, frame: frame.level },
      (tx) => {
        prepared.add(key);
        return prepareToStep(tx, frame.address);
      },
      { priority: 'idle', signal },
    );
  });
};

function listed({ address, text, location }: Instruction): ListedInstruction {
  const [, guard, mnemonic = text, operands = ''] = PARTS.exec(text) ?? [];
  const digits = JUMPS.test(mnemonic) ? /(?:^|[, ])0x0*([0-9a-f]{1,16})(?: <.*>)?$/.exec(operands)?.[1] : undefined;
  // An indirect jump through memory ends in a comment that names the slot, not the target.
  const target = digits && !operands.includes('#') ? `0x${digits}` : undefined;
  return { address, guard: guard?.trim(), mnemonic, operands, location, target };
}

export const registersFeature: Feature = (engine) => {
  engine.handle(readRegisters, ({ stop, thread }, { signal }) => registersOf(engine.stop(stop), thread, signal));
  engine.handle(readRegisterInLanes, ({ stop, thread, name }, { signal }) =>
    engine.stop(stop).exclusive((tx) => registerInLanes(tx, thread, name), { priority: 'bulk', signal }),
  );
};

import { threadKey } from '../../../../../common/coordinates';
import type { Scope } from '../../../../../protocol/coordinates';
import { consoleOutput, type InspectedStop, type Transaction } from '../connection';
import { disassemble } from '../disassembly';

/**
 * cuda-gdb stops unwinding registers at the frame whose level is the thread's call depth, but its levels count inlined
 * calls too. So for each of those it skips one of the outermost real calls, and gives the callers that call's stack
 * pointer and registers. Their own are found here, in terms that hold for every thread with the same call stack.
 */

export interface SkippedCall {
  pc: string;
  /** Of its frame, in bytes. */
  size: number;
}

export const listStackPointers = (frame: number) => `frame apply ${frame + 1} -q printf "%u\\n", $R1`;

/**
 * As cuda-gdb has them, from the innermost frame to the scope's. None where that is no caller on the GPU. Whoever has
 * sent `listStackPointers` along with other commands gives its output here, which spares later callers a round trip.
 */
export async function stackPointers(stop: InspectedStop, scope: Scope, output?: string): Promise<number[]> {
  if (scope.thread.kind === 'host' || scope.frame === 0) return [];
  const listing = await stop.cached(
    `stack pointers ${threadKey(scope.thread)} ${scope.frame}`,
    async () => output ?? stop.read(scope, ({ send }) => consoleOutput(send, listStackPointers(scope.frame))),
  );
  return (listing.match(/^\d+$/gm) ?? []).map(Number);
}

/** Those below the scope's frame, innermost first. */
export async function skippedCalls(stop: InspectedStop, scope: Scope): Promise<SkippedCall[]> {
  const pointers = await stackPointers(stop, scope);
  // It takes an inlined call inside a real one.
  if (pointers.length < 3 || new Set(pointers).size === pointers.length) return [];
  const ask = async ({ send }: Transaction) => {
    const calls = pointers.map(async (pointer, level) => {
      if (pointers[level + 1] !== pointer) return [];
      const frame = await consoleOutput(send, `info frame level ${level}`);
      const [, end = pointer, pc = ''] = /frame at (0x\w+):\s+pc = (0x\w+)/.exec(frame) ?? [];
      const size = Number(end) - pointer;
      return size > 0 && !frame.includes('inlined into frame') ? [{ pc, size }] : [];
    });
    return (await Promise.all(calls)).flat();
  };
  return stop.cached(`skipped calls ${threadKey(scope.thread)} ${scope.frame}`, () => stop.read(scope, ask));
}

/** How far the frame's stack pointer is above the one that cuda-gdb gives it. */
export const stackShift = (calls: SkippedCall[]) => calls.reduce((sum, { size }) => sum + size, 0);

export const wordOnStack = (offset: number) => `(*(@local unsigned*)($R1+${offset})+0u)`;

/** An expression for the frame's own value of a register, such as `$R16`. Undefined if that cannot be told. */
export async function ownRegister(stop: InspectedStop, scope: Scope, calls: SkippedCall[], name: string) {
  for (const [at, { pc }] of [...calls.entries()].reverse()) {
    const saves = await stop.cached(`saves ${pc}`, async () =>
      savesIn((await stop.read(scope, (tx) => disassemble(tx, pc))).instructions.map(({ text }) => text)),
    );
    if (!saves.has(name)) continue;
    const offset = saves.get(name);
    return offset === undefined ? undefined : wordOnStack(stackShift(calls.slice(0, at)) + offset);
  }
  return name;
}

const STORE = /^(@\S+ )?STL(?:\.(\w+))? \[R1(?:\+(0x\w+))?\], ?R(\d+)/;
const WORDS: Record<string, number> = { 64: 2, 128: 4 };
const BRANCH = /^(@\S+ )?(BR[AX]|JM[PX]|CALL|RET|EXIT)/;

/**
 * Where a function keeps its caller's registers, above its own stack pointer. A register that it first stores after a
 * branch, or after other use, has no sure place.
 */
export function savesIn(instructions: string[]): Map<string, number | undefined> {
  const saves = new Map<string, number | undefined>();
  const used = new Set<number>();
  let straight = true;
  for (const [at, text] of instructions.entries()) {
    const [, guard, width = '', offset = '0', first] = STORE.exec(text) ?? [];
    for (let word = 0; first && word < (WORDS[width] ?? 1); word++) {
      const number = Number(first) + word;
      const isSure = straight && !guard && !used.has(number) && !/^[US]\d/.test(width);
      if (!saves.has(`$R${number}`)) saves.set(`$R${number}`, isSure ? Number(offset) + 4 * word : undefined);
    }
    // An instruction's first register may be the start of a result of four.
    const written = first ? undefined : /\bR(\d+)/.exec(text)?.[1];
    const count = /\.128/.test(text) ? 4 : /\.(64|WIDE)|^D[A-Z]+ |^CS2R/.test(text) ? 2 : 1;
    for (let word = 0; written && word < count; word++) used.add(Number(written) + word);
    // The check for an overflow of the stack jumps over a trap.
    straight &&= !BRANCH.test(text) || /^BPT\.TRAP/.test(instructions[at + 1] ?? '');
  }
  return saves;
}

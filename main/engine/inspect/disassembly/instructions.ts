import { isThread } from '../../../../common/coordinates';
import { MiError } from '../../../../gdbmi/client';
import { integer, type MiTuple, text, tuples } from '../../../../gdbmi/records';
import { address as addressIn } from '../../../../gdbmi/replies';
import type { GpuThread, HostThread, SourceLocation, ThreadRef } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import { attached } from '../../attached';
import type { Send, TransactionOptions } from '../../backends/cuda-gdb/connection';
import type { SessionCore } from '../../control/session-core';
import type { Stop } from '../../control/stop';
import { decodeSass, type Sass } from './sass';

export interface Instruction {
  address: string;
  text: string;
  /** The innermost source line. */
  location?: SourceLocation;
  /** Absent in host code. */
  sass?: Sass;
}

export interface Code {
  /** Absent where no symbol covers the address. */
  function?: string;
  /** In the order of their addresses. */
  instructions: Instruction[];
}

const MAX_CACHED_FUNCTIONS = 64;
/** How much is shown of code that has no symbol to give its bounds. */
const UNNAMED_BYTES = 512;

/**
 * Device code is kept under its launch, since a module that is unloaded between launches leaves its addresses to the
 * next. Host code is kept until a library goes.
 */
const cacheOf = attached((session: SessionCore) => {
  const cache: { owner: string; code: Code }[] = [];
  session.gdb.on('libraryUnloaded', () => cache.splice(0)).on('processGone', () => cache.splice(0));
  return cache;
});

const ownerOf = (thread: HostThread | GpuThread) => (thread.kind === 'gpu' ? `kernel ${thread.kernel}` : 'host');

/** Where the instruction at this address stands in the list, or -1. */
export function positionOf(instructions: Instruction[], address: string): number {
  const wanted = BigInt(address);
  let low = 0;
  for (let high = instructions.length - 1; low <= high; ) {
    const middle = (low + high) >> 1;
    const found = BigInt(instructions[middle]?.address ?? 0);
    if (found === wanted) return middle;
    if (found < wanted) low = middle + 1;
    else high = middle - 1;
  }
  return -1;
}

/** What `codeAt` has read already. */
export const cachedCode = (session: SessionCore, thread: HostThread | GpuThread, address: string): Code | undefined =>
  cacheOf(session).find(({ owner, code }) => owner === ownerOf(thread) && positionOf(code.instructions, address) >= 0)
    ?.code;

/**
 * The function that holds an address. `thread` is any thread of the kernel, or a host thread for host code: cuda-gdb
 * picks its disassembler by the focus. A device function's first reading takes about 0.5 s. Call it outside any
 * transaction. Throws `unsupported` without cuobjdump, and `not-found` where there is no code.
 */
export async function codeAt(
  stop: Stop,
  thread: ThreadRef,
  address: string,
  options?: TransactionOptions,
): Promise<Code> {
  const { session } = stop;
  const selected = session.state.selection;
  const shared = selected && isThread(selected.thread, thread) ? selected : undefined;
  const known = shared && cachedCode(session, shared.thread, address);
  if (known) return known;
  return stop.read(
    { thread, frame: shared?.frame.level ?? 0 },
    async (tx) => {
      const cached = cachedCode(session, tx.thread, address);
      if (cached) return cached;
      const code = await disassemble(tx.send, address, tx.thread.kind === 'gpu');
      const cache = cacheOf(session);
      // Code without a symbol may have been made at run time, and may change.
      if (code.function) cache.unshift({ owner: ownerOf(tx.thread), code });
      cache.splice(MAX_CACHED_FUNCTIONS);
      return code;
    },
    options,
  );
}

/** The instruction at an address, with up to so many of its function on either side. */
export async function instructionsAround(
  stop: Stop,
  thread: ThreadRef,
  address: string,
  reach: { before: number; after: number },
  options?: TransactionOptions,
): Promise<{ before: Instruction[]; at: Instruction; after: Instruction[] }> {
  const { instructions } = await codeAt(stop, thread, address, options);
  const position = positionOf(instructions, address);
  const at = instructions[position];
  if (!at) throw noCode(address);
  return {
    before: instructions.slice(Math.max(0, position - reach.before), position),
    at,
    after: instructions.slice(position + 1, position + 1 + reach.after),
  };
}

const failed = ({ instructions }: Code) => instructions.some(({ text }) => text.startsWith('Cannot disassemble'));

async function disassemble(send: Send, address: string, device: boolean): Promise<Code> {
  const ask = async (range: string) => decodeListing((await send(`-data-disassemble ${range} -- 4`)).fields, device);
  const once = () =>
    ask(`-a ${address}`).catch((error) => {
      if (!(error instanceof MiError) || !/No function contains/.test(error.message)) throw error;
      return ask(`-s ${address} -e ${address}+${UNNAMED_BYTES}`);
    });
  try {
    let code = await once();
    // On 13.1 the first instruction that is asked for in each function fails.
    if (failed(code)) code = await once();
    if (failed(code)) throw noDisassembler();
    if (code.instructions.length === 0) throw noCode(address);
    return code;
  } catch (error) {
    if (!(error instanceof MiError)) throw error;
    throw /cuobjdump|nvdisasm/.test(error.message) ? noDisassembler(error.message) : noCode(address, error.message);
  }
}

function decodeListing(fields: MiTuple, device: boolean): Code {
  const code: Code = { instructions: [] };
  for (const group of tuples(fields, 'asm_insns')) {
    const file = text(group, 'fullname') ?? text(group, 'file');
    const line = integer(group, 'line');
    const location = file && line ? { file, line } : undefined;
    for (const row of group.line_asm_insn ? tuples(group, 'line_asm_insn') : [group]) {
      const address = addressIn(row, 'address');
      const words = text(row, 'inst')?.trim();
      // Where there is no device code, cuda-gdb lists each byte with no text.
      if (!address || !words) continue;
      if (code.instructions.length === 0) code.function = text(row, 'func-name');
      code.instructions.push({ address, text: words, location, sass: device ? decodeSass(words) : undefined });
    }
  }
  return code;
}

const noCode = (address: string, detail?: string) =>
  new WarplensError(
    'not-found',
    `No instruction can be read at ${address}.`,
    'Device code needs the focus on a thread of its kernel, and host code on a host thread.',
    detail,
  );

const noDisassembler = (detail?: string) =>
  new WarplensError(
    'unsupported',
    'cuda-gdb cannot disassemble this code.',
    "It needs cuobjdump and nvdisasm on PATH or beside it: install the CUDA Toolkit's, or conda-forge's cuda-cuobjdump and cuda-nvdisasm.",
    detail,
  );

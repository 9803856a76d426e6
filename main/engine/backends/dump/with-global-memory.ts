import { type GpuState, Presence } from '../../model/gpu-state';

/** Bytes of the GPU's global memory, and the parts of them that could not be read. */
export type ReadGlobal = (
  address: bigint,
  length: number,
) => Promise<{ bytes: Uint8Array; holes: { from: number; to: number }[] }>;

/** A live GPU gives this much in the time of one more read. */
const MAX_GAP_BYTES = 2 ** 16;
const MAX_RUN_BYTES = 2 ** 22;
/** A read costs as much as asking this many threads for their whole value. */
const THREADS_PER_READ = 8;
const ALWAYS_READ = 16;

/** A state that was written without global memory, with that read from the GPU. Widely scattered addresses are not. */
export function withGlobalMemory(state: GpuState, readGlobal: ReadGlobal): GpuState {
  const inWindow = (address: bigint, cell: number) => {
    const kernel = state.warps[cell >> 5]?.block.kernel;
    return kernel && [kernel.localWindow, kernel.sharedWindow].some((start) => (address - start) >> 24n === 0n);
  };
  return {
    ...state,
    async memory(space, addresses, size, cells) {
      const column = await state.memory(space, addresses, size, cells);
      if (space !== 'global' && space !== 'generic') return column;
      const wanted = new Map<bigint, number[]>();
      for (const [at, address] of addresses.entries()) {
        if (column.presence[at] !== Presence.notDumped) continue;
        if (space === 'generic' && inWindow(address, cells[at] ?? -1)) continue;
        wanted.get(address)?.push(at) ?? wanted.set(address, [at]);
      }
      const runs: bigint[][] = [];
      for (const address of BigUint64Array.from(wanted.keys()).sort()) {
        const run = runs.at(-1) ?? [];
        const [first = address, last = address] = [run[0], run.at(-1)];
        if (run.length > 0 && address - last <= MAX_GAP_BYTES && address - first < MAX_RUN_BYTES) run.push(address);
        else runs.push([address]);
      }
      if (runs.length > ALWAYS_READ + addresses.length / THREADS_PER_READ) return column;
      for (const run of runs) {
        const [first = 0n, last = 0n] = [run[0], run.at(-1)];
        // No GPU has such addresses, and cuda-gdb crashes on those that wrap round.
        const wild = (last + BigInt(size)) >> 57n > 0n;
        const { bytes, holes } = wild
          ? { bytes: new Uint8Array(), holes: [{ from: 0, to: Number.POSITIVE_INFINITY }] }
          : await readGlobal(first, Number(last - first) + size);
        for (const address of run) {
          const from = Number(address - first);
          const readable = !holes.some((hole) => hole.from < from + size && from < hole.to);
          for (const at of wanted.get(address) ?? []) {
            // A search for holes gives up on small parts, so only cuda-gdb can tell that these bytes are not there.
            column.presence[at] = readable ? Presence.present : wild ? Presence.invalid : Presence.notDumped;
            if (readable) column.values.set(bytes.subarray(from, from + size), at * size);
          }
        }
      }
      return column;
    },
  };
}

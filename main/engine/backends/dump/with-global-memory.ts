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

/** No GPU has higher addresses, and cuda-gdb crashes on those that wrap round. */
const MAX_ADDRESS = 2 ** 52;
const WINDOW_BYTES = 2 ** 24;

/** A state that was written without global memory, with that read from the GPU. Widely scattered addresses are not. */
export function withGlobalMemory(state: GpuState, readGlobal: ReadGlobal): GpuState {
  const windows = state.warps.map((warp) =>
    warp ? [warp.block.kernel.localWindow, warp.block.kernel.sharedWindow].map(Number) : [],
  );
  const inWindow = (address: number, cell: number) =>
    windows[cell >> 5]?.some((start) => start <= address && address < start + WINDOW_BYTES);
  return {
    ...state,
    async memory(space, addresses, size, cells) {
      const column = await state.memory(space, addresses, size, cells);
      if (space !== 'global' && space !== 'generic') return column;
      const { presence, values } = column;
      // Arithmetic on a bigint for each thread would take longer than all the rest.
      const halves = new Uint32Array(addresses.buffer, addresses.byteOffset, addresses.length * 2);
      const addressOf = (at: number) => (halves[2 * at] as number) + (halves[2 * at + 1] as number) * 2 ** 32;
      const wanted: number[] = [];
      for (let at = 0; at < addresses.length; at++) {
        if (presence[at] !== Presence.notDumped) continue;
        if (addressOf(at) > MAX_ADDRESS) presence[at] = Presence.invalid;
        else if (space === 'global' || !inWindow(addressOf(at), cells[at] ?? -1)) wanted.push(at);
      }
      const runs: { first: number; last: number; readers: number[] }[] = [];
      for (const at of wanted.sort((a, b) => addressOf(a) - addressOf(b))) {
        const [address, run] = [addressOf(at), runs.at(-1)];
        if (run && address - run.last <= MAX_GAP_BYTES && address - run.first < MAX_RUN_BYTES) {
          run.last = address;
          run.readers.push(at);
        } else runs.push({ first: address, last: address, readers: [at] });
      }
      if (runs.length > ALWAYS_READ + addresses.length / THREADS_PER_READ) return column;
      for (const { first, last, readers } of runs) {
        const { bytes, holes } = await readGlobal(BigInt(first), last - first + size);
        for (const at of readers) {
          const from = addressOf(at) - first;
          // A search for holes gives up on small parts, so only cuda-gdb can tell that these bytes are not there.
          if (holes.some((hole) => hole.from < from + size && from < hole.to)) continue;
          presence[at] = Presence.present;
          for (let byte = 0; byte < size; byte++) values[at * size + byte] = bytes[from + byte] as number;
        }
      }
      return column;
    },
  };
}

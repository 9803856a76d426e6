import { buffer } from 'node:stream/consumers';
import type { AllocationEnd } from '../backends/cuda-gdb/connection';
import type { Command, Host } from '../hosts/host';
import { installLibraries } from '../hosts/native-libraries';

const READER = 'libwarplens-read-end.so';
/** As in tracer/allocation-ends.h. */
const ENTRY_BYTES = 96;
const PAGE_BYTES = 4096n;
const MAX_FILE_BYTES = 4096 * ENTRY_BYTES;
/** It takes under a second on an idle GPU, but a context can take ten to make on one that many processes share. */
const LIMIT_MS = 30_000;

/** The last pages that the tracer has listed in a file. `env` is what the program's environment adds. */
export async function listAllocationEnds(host: Host, root: string, path: string, env: Command['env']) {
  const file = Buffer.from(await host.read(path, 0, MAX_FILE_BYTES).catch(() => new Uint8Array()));
  const ends: AllocationEnd[] = [];
  for (let at = 0; at + ENTRY_BYTES <= file.length; at += ENTRY_BYTES) {
    const entry = file.subarray(at, at + ENTRY_BYTES);
    const length = entry.readBigUInt64LE(8) % PAGE_BYTES;
    const end = entry.readBigUInt64LE(0) + entry.readBigUInt64LE(8);
    const read = async (signal: AbortSignal) => {
      const bytes = await copyEnd(host, root, entry, env, signal);
      return bytes?.length === Number(length) ? bytes : undefined;
    };
    if (length > 0n) ends.push({ start: end - length, end, read });
  }
  return ends;
}

/** Runs tracer/read-end. It holds some of the GPU's memory, so it ends before the program can want that. */
async function copyEnd(host: Host, root: string, entry: Buffer, env: Command['env'], signal: AbortSignal) {
  const libraries = await installLibraries(host, root, [READER]);
  if ('refusal' in libraries) return undefined;
  signal.throwIfAborted();
  const uuid = entry.toString('hex', 16, 32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  const child = host.spawn({
    program: 'env',
    args: [`CUDA_VISIBLE_DEVICES=GPU-${uuid}`, `LD_PRELOAD=${libraries.folder}/${READER}:libcuda.so.1`, 'true'],
    env: env?.LD_LIBRARY_PATH ? { LD_LIBRARY_PATH: env.LD_LIBRARY_PATH } : undefined,
  });
  const kill = () => child.kill();
  const timer = setTimeout(kill, LIMIT_MS);
  signal.addEventListener('abort', kill);
  child.stdin.end(entry);
  child.stderr.resume();
  const [bytes, { code }] = await Promise.all([buffer(child.stdout), child.exited]).finally(() => {
    clearTimeout(timer);
    signal.removeEventListener('abort', kill);
  });
  return code === 0 ? bytes : undefined;
}

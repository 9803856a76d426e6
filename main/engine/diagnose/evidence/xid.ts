import { text } from 'node:stream/consumers';
import type { Host } from '../../hosts/host';

export const XID_LIBRARY = 'libwarplens-xid.so';
/** The driver's number for a fault of the GPU's memory management unit. */
const MMU_FAULT = 31;
/** A fault that the debugger has held back is reported as its process lets go of the GPU. */
const TEARDOWN_MS = 3000;

/** A bad access to memory that the driver reported while a program ran. */
export interface MemoryFault {
  /** `named` by the kernel's log; else by being `alone` on that GPU, by the fault's `timing`, or not at all. */
  blame: 'named' | 'alone' | 'timing' | 'none';
  /** The start of the page. */
  page?: bigint;
  access?: 'read' | 'write' | 'atomic';
}

/** Runs tracer/xid. The function that it gives ends the listening, and gives what was heard. */
export function listenForXids(host: Host, folder: string): () => Promise<string> {
  const child = host.spawn({
    program: 'env',
    args: [`LD_PRELOAD=${folder}/${XID_LIBRARY}:libnvidia-ml.so.1`, 'true'],
  });
  const heard = text(child.stdout).catch(() => '');
  child.stderr.resume();
  return () => {
    child.stdin.end();
    return heard;
  };
}

export const wasListening = (heard: string) => heard.startsWith('listening');

/** The fault that is most surely of process `pid`. */
export function memoryFaultIn(heard: string, pid: number | undefined): MemoryFault | undefined {
  const logged = [...heard.matchAll(new RegExp(`^log NVRM: Xid \\S+ ${MMU_FAULT}, pid=(\\d+)(.*)`, 'gm'))];
  const own = logged.find(([, owner]) => Number(owner) === pid)?.[2];
  if (own !== undefined) {
    const page = /faulted @ (0x[\da-f_]+)/.exec(own)?.[1]?.replace('_', '');
    const access = (['read', 'write', 'atomic'] as const).find((word) => own.includes(`_${word.toUpperCase()}`));
    return { blame: 'named', page: page === undefined ? undefined : BigInt(page), access };
  }
  const events = [...heard.matchAll(new RegExp(`^xid ${MMU_FAULT} (\\d+) (\\d+)$`, 'gm'))];
  if (events.length <= logged.length) return undefined;
  if (events.some(([, , others]) => others === '0')) return { blame: 'alone' };
  return { blame: events.some(([, age]) => Number(age) <= TEARDOWN_MS) ? 'timing' : 'none' };
}

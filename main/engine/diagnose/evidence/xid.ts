import { text } from 'node:stream/consumers';
import type { Host } from '../../hosts/host';

export const XID_LIBRARY = 'libwarplens-xid.so';
/** The driver's number for a fault of the GPU's memory management unit. */
const MMU_FAULT = 31;
/** A fault that the debugger has held back is reported as its process lets go of the GPU. */
const TEARDOWN_MS = 3000;

/**
 * What ties a bad access to memory to the program: it is `named` in the kernel's log, was `alone` on that GPU, the
 * report's `timing`, or nothing. The address in that log is of no use: under the debugger it is rubbish.
 */
export type Blame = 'named' | 'alone' | 'timing' | 'none';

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

/** Undefined if there was no fault, or each was another process's. */
export function blameForFault(heard: string, pid: number | undefined): Blame | undefined {
  const logged = [...heard.matchAll(new RegExp(`^log NVRM: Xid \\S+ ${MMU_FAULT}, pid=(\\d+)`, 'gm'))];
  if (logged.some(([, owner]) => Number(owner) === pid)) return 'named';
  const events = [...heard.matchAll(new RegExp(`^xid ${MMU_FAULT} (\\d+) (\\d+)$`, 'gm'))];
  if (events.length <= logged.length) return undefined;
  if (events.some(([, , others]) => others === '0')) return 'alone';
  return events.some(([, age]) => Number(age) <= TEARDOWN_MS) ? 'timing' : 'none';
}

// The Python frames of a process's threads, read from outside it. Nothing is run in the process.
import { isDeepStrictEqual } from 'node:util';
import type { HostThread } from '../../../../protocol/coordinates';
import type { StackLine } from '../../../../protocol/findings';
import { pythonStack } from '../../../../protocol/host-stacks';
import { hostThreadIds, readHostBytes } from '../../backends/cuda-gdb/host-process';
import { hostMappings } from '../../backends/cuda-gdb/memory/host-mappings';
import type { Stop } from '../../control/stop';
import type { Feature } from '../../engine';
import type { Host } from '../../hosts/host';
import { pythonFrames, stackLine } from '../../record/sites';
import { namingSources } from '../../workspace/granted-files';
import { framesOf } from './frames';
import { findInterpreter, type Interpreter } from './interpreter';
import { ignoreWildPointer, ProcessMemory, type ReadBytes } from './memory';
import { threadStates } from './threads';

const MAX_MAPS_BYTES = 2 ** 22;

async function stackOf(interpreter: Interpreter, memory: ProcessMemory, states: number[]): Promise<StackLine[]> {
  const reading = Promise.all(states.map((state) => framesOf(interpreter, memory, state)));
  return pythonFrames((await reading.catch(ignoreWildPointer))?.flat() ?? []).map(stackLine);
}

/** Of a host thread at a stop, innermost first. Empty if it runs no Python, or one that is not known. */
export async function pythonStackAt(stop: Stop, thread: HostThread): Promise<StackLine[]> {
  const scope = { thread, frame: 0 };
  const found = await stop.cached('python threads', async () => {
    const mappings = (await hostMappings(stop, scope)).map(({ start, file }) => ({ start: Number(start), file }));
    const memory = new ProcessMemory((address, length) => stop.read(scope, (tx) => readHostBytes(tx, address, length)));
    const interpreter = await findInterpreter(stop.session.host, mappings, memory).catch(ignoreWildPointer);
    if (!interpreter) return undefined;
    const tids = await stop.read(scope, hostThreadIds);
    const states = await threadStates(interpreter, memory, [...tids.values()]).catch(ignoreWildPointer);
    return { interpreter, memory, tids, states };
  });
  const states = found?.states?.get(found.tids.get(thread.id) ?? 0);
  return found && states ? stackOf(found.interpreter, found.memory, states) : [];
}

/**
 * Of each thread that runs Python, without a debugger; the main thread's `tid` is `pid`. The process is not stopped, so
 * a thread that moves gets only the outer frames that stay. Empty if the system does not let its memory be read.
 */
export async function pythonThreads(host: Host, pid: number): Promise<{ tid: number; frames: StackLine[] }[]> {
  const contents = (name: string, offset: number, length: number) =>
    host.read(`/proc/${pid}/${name}`, offset, length).catch(() => new Uint8Array());
  const read: ReadBytes = (address, length) => contents('mem', address, length);
  const maps = Buffer.from(await contents('maps', 0, MAX_MAPS_BYTES)).toString();
  const mappings = [...maps.matchAll(/^(\w+)-[^/\n]*(\/.*)$/gm)].map(([, start, file = '']) => ({
    start: Number(`0x${start}`),
    file,
  }));
  const memory = new ProcessMemory(read);
  const interpreter = await findInterpreter(host, mappings, memory).catch(ignoreWildPointer);
  if (!interpreter) return [];
  const tids = (await host.list(`/proc/${pid}/task`).catch(() => [])).map(Number);
  const threads = [];
  for (const [tid, states] of (await threadStates(interpreter, memory, tids).catch(ignoreWildPointer)) ?? []) {
    const first = await stackOf(interpreter, new ProcessMemory(read), states);
    const second = await stackOf(interpreter, new ProcessMemory(read), states);
    const moved = first.findLastIndex(
      (frame, at) => !isDeepStrictEqual(frame, second[at + second.length - first.length]),
    );
    if (moved + 1 < first.length) threads.push({ tid, frames: first.slice(moved + 1) });
  }
  return threads.sort((a, b) => Number(b.tid === pid) - Number(a.tid === pid) || a.tid - b.tid);
}

export const pythonFeature: Feature = (engine) => {
  engine.handle(pythonStack, async ({ stop, thread }) =>
    namingSources(engine, await pythonStackAt(engine.stop(stop), thread)),
  );
};

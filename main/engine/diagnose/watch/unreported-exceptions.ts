import type { Session } from '../../control/session';
import { listResidents, warpExceptions } from '../../inspect/threads/warps';
import { leaderOf } from '../../model/lane-groups';

/**
 * The host may stop, at a breakpoint or a failed call, before cuda-gdb has been told of a kernel's fault. cuda-gdb 13.0
 * then shows the host, and kills the program when it is resumed. So the warps are looked at first.
 */
export function findUnreportedExceptions(session: Session): void {
  let hasDriver = false;
  session.gdb.on('libraryLoaded', ({ path }) => {
    hasDriver ||= isDriver(path);
  });
  session.control.exceptionBehind = async (stop) => {
    const { thread, exception } = stop.info;
    if (!hasDriver || thread.kind !== 'host' || exception) return undefined;
    if ((await listResidents(stop)).kernels.length === 0) return undefined;
    const [faulted] = await warpExceptions(stop);
    if (!faulted) return undefined;
    const [group, name] = faulted;
    return { name, thread: await stop.read({ thread: leaderOf(group), frame: 0 }, async ({ thread }) => thread) };
  };
}

export const isDriver = (library: string) => /\/libcuda\.so/.test(library);

import { childProcesses } from '../../../../protocol/launching';
import { catchForks, followFork } from '../../backends/cuda-gdb/execution';
import type { Session } from '../session';

const MAX_CHILDREN = 100;
/** Long enough for a child to become the program that it was started for. */
const EXEC_MS = 100;

export function listChildren(session: Session): void {
  let count = 0;
  const describe = async (number: number, pid: number) => {
    const bytes = await session.host.read(`/proc/${pid}/cmdline`, 0, 500).catch(() => []);
    const command = Buffer.from(bytes).toString().replaceAll('\0', ' ').trim() || undefined;
    // Under a debugger, the driver starts a helper of its own in every program.
    if (command?.includes('libcudadebugger')) return;
    const all = [...session.latest(childProcesses), { number, pid, command }].sort((a, b) => a.number - b.number);
    session.publish(childProcesses, all);
  };
  session.gdb.on('childDetached', (pid) => {
    if (++count > MAX_CHILDREN) return;
    setTimeout((number) => session.background(describe(number, pid)), EXEC_MS, count).unref();
  });
}

/** gdb's own setting follows every child, and so would end up in the first `system()` or compiler that is run. */
export function followChild(session: Session, wanted: number): void {
  let count = 0;
  session.hooks.loaded.push(() => catchForks(session.gdb));
  session.hooks.beforeRun.push(() => {
    count = 0;
  });
  session.control.mayHideStop.push(({ thread }) => thread.kind === 'host');
  session.control.filters.push(async ({ halt }) => {
    if (halt.cause !== 'fork') return undefined;
    await followFork(session.gdb, ++count === wanted ? 'child' : 'parent');
    return 'resume';
  });
}

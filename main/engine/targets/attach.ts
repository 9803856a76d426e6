import { WarplensError } from '../../../protocol/errors';
import type { AttachTarget } from '../../../protocol/target';
import type { Session } from '../session';
import { BorrowedProcess } from './borrowed-process';
import type { TargetDriver } from './driver';

export function attachDriver(session: Session, { pid }: AttachTarget): TargetDriver {
  const process = new BorrowedProcess(session);
  return {
    abilities: { live: true, terminal: false, detaches: true, hostThreads: true },

    async check() {
      const { host } = session;
      if (!(await host.stat(`/proc/${pid}`))) {
        throw new WarplensError(
          'not-found',
          `There is no process ${pid} on ${host.label}: it may have exited.`,
          'Choose a process from the list.',
        );
      }
      this.file = await host.realPath(`/proc/${pid}/exe`);
      // Attaching by a command crashes cuda-gdb 13.0 and hangs 13.1; the flag works everywhere.
      return { workspace: this.file ?? `process ${pid}`, debuggerArgs: ['-p', String(pid)] };
    },

    async load() {
      session.update({ activity: 'Attaching' });
      if (!process.attached) throw await explainRefusal(session, pid, process.complaints.trim());
      // A CUDA process runs for a moment while the driver lets the debugger in.
      return { fields: await process.stopped(), reason: 'attach' };
    },

    release: () => process.release(),
  };
}

/** Only after a real failure: a process can allow a debugger whatever `ptrace_scope` says. */
async function explainRefusal({ host }: Session, pid: number, words: string): Promise<WarplensError> {
  const readText = (path: string) =>
    host.read(path, 0, 8192).then(
      (bytes) => Buffer.from(bytes).toString(),
      () => '',
    );
  const [status, own, scope] = await Promise.all([
    readText(`/proc/${pid}/status`),
    readText('/proc/self/status'),
    readText('/proc/sys/kernel/yama/ptrace_scope'),
  ]);
  const field = (from: string, name: string) => new RegExp(`^${name}:\\s*(\\S+)`, 'm').exec(from)?.[1];
  const refusal = (cause: string, remedy: string) =>
    new WarplensError('refused', `Cannot attach to process ${pid}: ${cause}.`, remedy, words);
  const tracer = field(status, 'TracerPid');
  if (!status || field(status, 'State') === 'Z') return refusal('it has exited', 'Choose a process from the list.');
  if (tracer !== '0') return refusal(`process ${tracer} is already debugging it`, 'Detach that debugger first.');
  if (field(status, 'Uid') !== field(own, 'Uid'))
    return refusal('it belongs to another user', 'Run Warplens as that user.');
  if (Number(scope) > 0) {
    return refusal(
      `this machine lets a debugger trace only its own children (kernel.yama.ptrace_scope is ${scope.trim()})`,
      'Launch the program from Warplens, or have it call prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY).',
    );
  }
  return refusal(
    'the system refused',
    'In a container, add the SYS_PTRACE capability. Otherwise launch the program from Warplens.',
  );
}

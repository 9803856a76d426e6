import { WarplensError } from '../../../../protocol/errors';
import type { ServerTarget } from '../../../../protocol/target';
import { isRefusal } from '../../backends/cuda-gdb/connection';
import { connectToServer, loadProgram } from '../../backends/cuda-gdb/targets';
import { pathResolver } from '../../hosts/paths';
import { requireKind } from '../../workspace/file-kind';
import type { SessionCore } from '../session-core';
import { BorrowedProcess } from './borrowed-process';
import type { TargetDriver } from './driver';

export function serverDriver(session: SessionCore, target: ServerTarget): TargetDriver {
  const process = new BorrowedProcess(session);
  return {
    abilities: { live: true, terminal: false, detaches: true, hostThreads: true },

    async check() {
      const { host } = session;
      this.file = target.program && (await pathResolver(host))(target.program);
      if (this.file) await requireKind(host, this.file, 'program', 'Choose a copy of what the server runs, or none.');
      this.remembered = { ...target, program: this.file };
      return { workspace: this.file ?? `cuda-gdbserver ${target.address}` };
    },

    async load() {
      session.update({ activity: `Connecting to ${target.address}` });
      try {
        if (this.file) await loadProgram(session.gdb, this.file);
        await connectToServer(session.gdb, target.address);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        throw new WarplensError(
          'refused',
          `There is no usable cuda-gdbserver at ${target.address}.`,
          `Start the one of cuda-gdb ${session.state.debugger?.version} there: cuda-gdbserver :PORT PROGRAM.`,
          error.message,
        );
      }
      return { halt: await process.stopped(), reason: 'attach' };
    },

    release: () => process.release(),
  };
}

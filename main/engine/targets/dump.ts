import { posix } from 'node:path';
import { MiError } from '../../../gdbmi/client';
import { WarplensError } from '../../../protocol/errors';
import type { DumpTarget } from '../../../protocol/target';
import type { Session } from '../session';
import type { TargetDriver } from './driver';
import { prepareDump } from './dump-file';

export function dumpDriver(session: Session, target: DumpTarget): TargetDriver {
  return {
    abilities: { live: false, terminal: false, detaches: false, hostThreads: false },

    async check() {
      session.update({ activity: 'Checking the dump' });
      const path = posix.resolve((await session.host.context()).cwd, target.path);
      this.file = await prepareDump(session.host, path);
      return { workspace: path };
    },

    async load() {
      session.update({ activity: 'Opening the dump' });
      try {
        // The path must not be quoted: cuda-gdb would take the quotes as part of the name.
        const { fields } = await session.send(`-target-select cudacore ${this.file}`);
        return { fields, reason: 'dump' };
      } catch (error) {
        const died = error instanceof WarplensError && error.code === 'debugger-died';
        if (!died && !(error instanceof MiError)) throw error;
        throw new WarplensError(
          'refused',
          `cuda-gdb ${session.state.debugger?.version} could not open ${target.path}.`,
          'The dump may be damaged, or come from a newer driver: try a newer cuda-gdb.',
          died ? error.detail : error.message,
        );
      }
    },
  };
}

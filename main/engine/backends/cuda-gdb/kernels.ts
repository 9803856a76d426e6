import { decodeDevices, decodeKernels } from '../../../../gdbmi/tables';
import { ignoreRefusal, type StoppedProgram } from './connection';

/** A process without CUDA refuses these tables. */
export const kernelsAt = (stop: StoppedProgram) =>
  stop.cached('devices and kernels', () =>
    stop.exclusive(async ({ send }) => {
      const [devices, kernels] = await Promise.all(
        ['-cuda-info-devices', '-cuda-info-kernels'].map((table) => send(table).catch(ignoreRefusal)),
      );
      return { devices: decodeDevices(devices?.fields ?? {}), kernels: decodeKernels(kernels?.fields ?? {}) };
    }),
  );

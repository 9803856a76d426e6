import { group as groupBy } from 'd3-array';
import { volume } from '../../../../common/coordinates';
import { WARP_SIZE } from '../../../../protocol/coordinates';
import type { GpuDevice, ResidentKernel } from '../../../../protocol/resident-threads';
import { BULK, type Transaction, type TransactionOptions } from '../../backends/cuda-gdb/connection';
import { kernelsAt } from '../../backends/cuda-gdb/kernels';
import { readLaneExceptions, readWarpsOfSm } from '../../backends/cuda-gdb/warp-tables';
import type { Stop } from '../../control/stop';
import { memoize } from '../../memoize';
import type { LaneGroup, Sm, Warp } from '../../model/lane-groups';
import { inSlices } from './slices';

export interface Residents {
  devices: GpuDevice[];
  kernels: ResidentKernel[];
  busySms: Sm[];
  /** There are no more threads on the GPUs than this. */
  mostThreads: number;
}

const smKey = ({ device, sm }: Sm) => `${device} ${sm}`;

/** Empty for a process that does not use CUDA, or has no kernel on a GPU. */
export const listResidents = (stop: Stop): Promise<Residents> =>
  stop.cached('threads.residents', async () => {
    const { devices, kernels } = await kernelsAt(stop);
    return {
      devices: devices.map(({ device, sms, warpsPerSm }) => ({ id: device, sms, warpsPerSm })),
      kernels: kernels.map(({ kernel, device, gridId, name, gridDim, blockDim }) => ({
        id: kernel,
        device,
        gridId,
        name,
        grid: gridDim,
        block: blockDim,
      })),
      mostThreads: devices.reduce((sum, { device, warpsPerSm }) => {
        const own = kernels.filter((kernel) => kernel.device === device);
        const launched = own.reduce(
          (threads, { gridDim, blockDim }) => threads + volume(gridDim) * volume(blockDim),
          0,
        );
        return sum + Math.min(launched, new Set(own.flatMap(({ sms }) => sms)).size * warpsPerSm * WARP_SIZE);
      }, 0),
      // After a step, the device's own `active_sms_mask` may name only the SM that moved (13.0, on a full GPU).
      busySms: devices.flatMap(({ device }) => {
        const sms = new Set(kernels.flatMap((kernel) => (kernel.device === device ? kernel.sms : [])));
        return [...sms].sort((a, b) => a - b).map((sm) => ({ device, sm }));
      }),
    };
  });

const warpsBySm = memoize<Stop, Map<string, Warp[]>>(() => new Map());

/** One table of a full GPU would hold up a step, so each SM is asked in turn. */
export const listWarps = (stop: Stop, sms: Sm[], { priority }: TransactionOptions): Promise<Warp[]> =>
  stop.cached(`threads.warps ${sms.map(smKey)}`, async () => {
    const { kernels } = await listResidents(stop);
    const known = warpsBySm(stop);
    const ask = async (tx: Transaction, sm: Sm) => known.set(smKey(sm), await readWarpsOfSm(tx, sm, kernels));
    await inSlices(
      stop,
      sms.filter((sm) => !known.has(smKey(sm))),
      ask,
      { priority },
    );
    return sms.flatMap((sm) => known.get(smKey(sm)) ?? []);
  });

export const listAllWarps = async (stop: Stop) => listWarps(stop, (await listResidents(stop)).busySms, BULK);

/** The lanes that have faulted, with cuda-gdb's name for the fault. */
export const warpExceptions = (stop: Stop) =>
  stop.cached('threads.exceptions', async () => {
    const questions = [...groupBy(await listAllWarps(stop), smKey).values()].flatMap((warps) => {
      const groups = warps.flatMap((warp) => warp.groups);
      return [...new Set(groups.filter(({ active }) => active).map(({ lanes }) => lanes[0] ?? 0))].map((lane) => ({
        sm: warps[0] as Sm,
        lane,
        asked: groups.filter(({ lanes }) => lanes.includes(lane)),
      }));
    });
    const exceptions = new Map<LaneGroup, string>();
    await inSlices(
      stop,
      questions,
      async (tx, { sm, lane, asked }) => {
        const names = await readLaneExceptions(tx, sm, lane);
        for (const [position, group] of names.length === asked.length ? asked.entries() : []) {
          const name = names[position];
          if (name && group.active) exceptions.set(group, name);
        }
      },
      BULK,
    );
    return exceptions;
  });

import { integer, text } from '../../../../gdbmi/records';
import { address, tableRows, triple } from '../../../../gdbmi/replies';
import { type Dim3, type LaneRef, linearIndex, WARP_SIZE } from '../../../../protocol/coordinates';
import {
  type GpuDevice,
  type ResidentBlock,
  type ResidentKernel,
  type ThreadLayout,
  warpsPerBlock,
} from '../../../../protocol/resident-threads';
import { attached } from '../../attached';
import type { Send, Transaction, TransactionOptions } from '../../backends/cuda-gdb/connection';
import type { Stop } from '../../control/stop';
import { kernelsAt } from '../focus';
import { inSlices } from './slices';

export interface Sm {
  device: number;
  sm: number;
}

export interface Warp extends Sm {
  slot: number;
  kernel: ResidentKernel;
  block: Dim3;
  /** Its position in its block. */
  index: number;
  groups: LaneGroup[];
}

/** The lanes of one warp that stand at one instruction, and are all active or all divergent. */
export interface LaneGroup {
  warp: Warp;
  pc: string;
  lanes: number[];
  active: boolean;
}

export interface Residents {
  devices: GpuDevice[];
  kernels: ResidentKernel[];
  busySms: Sm[];
}

const ALL_LANES = Array.from({ length: WARP_SIZE }, (_, lane) => lane);

export const laneRef = ({ device, sm, slot }: Warp, lane: number): LaneRef => ({
  kind: 'lane',
  device,
  sm,
  warp: slot,
  lane,
});
export const leaderOf = ({ warp, lanes }: LaneGroup) => laneRef(warp, lanes[0] ?? 0);

const rowsOf = async (send: Send, command: string) => tableRows((await send(command)).fields);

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
      // After a step, the device's own `active_sms_mask` may name only the SM that moved (13.0, on a full GPU).
      busySms: devices.flatMap(({ device }) => {
        const sms = new Set(kernels.flatMap((kernel) => (kernel.device === device ? kernel.sms : [])));
        return [...sms].sort((a, b) => a - b).map((sm) => ({ device, sm }));
      }),
    };
  });

const warpsBySm = attached<Stop, Map<string, Warp[]>>(() => new Map());

/** Warp rows do not name their SM, and one table of a full GPU would hold up a step, so each SM is asked in turn. */
export const listWarps = (stop: Stop, sms: Sm[], { priority }: TransactionOptions): Promise<Warp[]> =>
  stop.cached(`threads.warps ${sms.map(smFilter)}`, async () => {
    const { kernels } = await listResidents(stop);
    const known = warpsBySm(stop);
    const ask = async ({ send }: Transaction, sm: Sm) => known.set(smFilter(sm), await readSm(send, sm, kernels));
    await inSlices(
      stop,
      sms.filter((sm) => !known.has(smFilter(sm))),
      ask,
      { priority },
    );
    return sms.flatMap((sm) => known.get(smFilter(sm)) ?? []);
  });

export const listAllWarps = async (stop: Stop) =>
  listWarps(stop, (await listResidents(stop)).busySms, { priority: 'bulk' });

export const smFilter = ({ device, sm }: Sm) => `device ${device} sm ${sm}`;

async function readSm(send: Send, sm: Sm, kernels: ResidentKernel[]): Promise<Warp[]> {
  const warps: Warp[] = [];
  const split: Promise<unknown>[] = [];
  for (const row of await rowsOf(send, `-cuda-info-warps ${smFilter(sm)}`)) {
    const kernel = kernels.find(({ id }) => id === integer(row, 'kernel'));
    const [slot, block, first] = [integer(row, 'warp'), triple(row, 'blockIdx'), triple(row, 'threadIdx')];
    if (!kernel || !block || slot === undefined) continue;
    const warp: Warp = {
      device: sm.device,
      sm: sm.sm,
      slot,
      kernel,
      block,
      index: first ? warpIndex(first, kernel) : 0,
      groups: [],
    };
    const [pc, active] = [address(row, 'active_physical_pc'), Number(text(row, 'active_lanes_mask'))];
    warps.push(warp);
    if (pc && first && Number(text(row, 'divergent_lanes_mask')) === 0) {
      const lanes = active === 0xffffffff ? ALL_LANES : ALL_LANES.filter((lane) => (active >>> lane) & 1);
      warp.groups.push({ warp, pc, lanes, active: true });
    } else {
      split.push(readDivergent(send, warp));
    }
  }
  await Promise.all(split);
  return warps.filter(({ groups }) => groups.some(({ lanes }) => lanes.length > 0));
}

async function readDivergent(send: Send, warp: Warp): Promise<void> {
  for (const row of await rowsOf(send, `-cuda-info-lanes ${smFilter(warp)} warp ${warp.slot}`)) {
    const [lane, thread] = [integer(row, 'lane'), triple(row, 'threadIdx')];
    const pc = address(row, 'physical_pc');
    if (lane === undefined || !thread || !pc) continue;
    const active = text(row, 'state') === 'active';
    const group = warp.groups.find((other) => other.pc === pc && other.active === active);
    if (group) group.lanes.push(lane);
    else warp.groups.push({ warp, pc, lanes: [lane], active });
    warp.index = warpIndex(thread, warp.kernel);
  }
}

const warpIndex = (thread: Dim3, kernel: ResidentKernel) => Math.floor(linearIndex(thread, kernel.block) / WARP_SIZE);

/** A linear index in a large grid does not fit a number. */
const compareBlocks = (a: Warp, b: Warp) =>
  a.kernel.id - b.kernel.id || a.block[2] - b.block[2] || a.block[1] - b.block[1] || a.block[0] - b.block[0];

/** Gives each block of these warps its cells, and each warp its first cell, in rising order. */
export function layOutThreads(warps: Warp[]): { layout: ThreadLayout; firstCells: Map<Warp, number> } {
  const layout: ThreadLayout = { blocks: [], cells: 0 };
  const firstCells = new Map<Warp, number>();
  let current: { warp: Warp; block: ResidentBlock } | undefined;
  for (const warp of warps.toSorted((a, b) => compareBlocks(a, b) || a.index - b.index)) {
    if (!current || compareBlocks(current.warp, warp) !== 0) {
      current = { warp, block: { kernel: warp.kernel, index: warp.block, sm: warp.sm, firstCell: layout.cells } };
      layout.blocks.push(current.block);
      layout.cells += warpsPerBlock(warp.kernel) * WARP_SIZE;
    }
    firstCells.set(warp, current.block.firstCell + warp.index * WARP_SIZE);
  }
  return { layout, firstCells };
}

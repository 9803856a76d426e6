import { linearIndex, volume } from '../../../../common/coordinates';
import { evaluateCommand } from '../../../../gdbmi/commands';
import { integer, text, tuples } from '../../../../gdbmi/records';
import { address, decodeFrame, tableRows, triple } from '../../../../gdbmi/replies';
import { type Dim3, type ThreadRef, WARP_SIZE } from '../../../../protocol/coordinates';
import type { ResidentKernel } from '../../../../protocol/resident-threads';
import type { Frame } from '../../../../protocol/session';
import { ALL_LANES, type Sm, type Warp } from '../../model/lane-groups';
import { type ExclusiveTransaction, fieldsOf, type Send, type Transaction, tryVisit } from './connection';

const RETURN_ADDRESS = '(unsigned long long)(unsigned)$R21 << 32 | (unsigned)$R20';

const rowsOf = async (send: Send, command: string) => tableRows((await send(command)).fields);
const smFilter = ({ device, sm }: Sm) => `device ${device} sm ${sm}`;
const warpIndex = (thread: Dim3, kernel: ResidentKernel) => Math.floor(linearIndex(thread, kernel.block) / WARP_SIZE);

/** Warp rows do not name their SM, so each is asked in turn. */
export async function readWarpsOfSm({ send }: Transaction, sm: Sm, kernels: ResidentKernel[]): Promise<Warp[]> {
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

/** Only lane rows name exceptions, and they do not name their warp: these come in the order of the slots that have the lane. */
export async function readLaneExceptions({ send }: Transaction, sm: Sm, lane: number): Promise<(string | undefined)[]> {
  const rows = await rowsOf(send, `-cuda-info-lanes ${smFilter(sm)} lane ${lane}`);
  return rows.map((row) => text(row, 'exception')).map((name) => (name === 'None' ? undefined : name));
}

/** Enough for deeply inlined template code, and still quick in a thread whose stack has overflowed. */
export const MAX_FRAMES = 48;

/** Empty if it cannot be read. */
export async function readStack(tx: ExclusiveTransaction, thread: ThreadRef): Promise<Frame[]> {
  const replies = await tryVisit(tx, thread, [`-stack-list-frames 0 ${MAX_FRAMES - 1}`]);
  return tuples(fieldsOf(replies?.[0]), 'stack').map(decodeFrame);
}

async function printed(tx: ExclusiveTransaction, thread: ThreadRef, expression: string): Promise<string> {
  return text(fieldsOf((await tryVisit(tx, thread, [evaluateCommand(expression)]))?.[0]), 'value') ?? '';
}

/** Where the calling convention keeps it, whatever the stack says. */
export async function readReturnAddress(tx: ExclusiveTransaction, thread: ThreadRef): Promise<bigint | undefined> {
  const value = await printed(tx, thread, RETURN_ADDRESS);
  return /^\d+$/.test(value) ? BigInt(value) : undefined;
}

/** `-cuda-info-clusters` came only with 13.0, but the built-in variable is older. It is 0 without clusters. */
export async function readClusterSize(tx: ExclusiveTransaction, thread: ThreadRef): Promise<Dim3 | undefined> {
  const [, x, y, z] = /^\{x = (\d+), y = (\d+), z = (\d+)\}$/.exec(await printed(tx, thread, 'clusterDim')) ?? [];
  const cluster: Dim3 = [Number(x), Number(y), Number(z)];
  return volume(cluster) > 1 ? cluster : undefined;
}

import { integer, type MiTuple, text } from './records';
import { address, tableRows, triple } from './replies';

/** A row that lacks a coordinate, such as a lane that has exited, is left out. */

export const countBits = (mask: string | undefined) =>
  BigInt(mask ?? 0)
    .toString(2)
    .replaceAll('0', '').length;

const setBits = (mask: string | undefined) =>
  [...BigInt(mask ?? 0).toString(2)].reverse().flatMap((bit, position) => (bit === '1' ? position : []));

export const decodeDevices = (fields: MiTuple) =>
  tableRows(fields).flatMap((row) => {
    const device = integer(row, 'device');
    if (device === undefined) return [];
    return {
      device,
      name: text(row, 'name') ?? '',
      architecture: text(row, 'sm_type') ?? '',
      sms: integer(row, 'num_sms') ?? 0,
      warpsPerSm: integer(row, 'num_warps') ?? 0,
    };
  });

/** From 12.9 on the arguments in `invocation` are leaked MI text; before, they are plain. */
function kernelName(invocation: string): string {
  const leaked = invocation.indexOf('(,args=[');
  if (leaked >= 0) return invocation.slice(0, leaked);
  return invocation.replace(/\((\w+=.*)?\)$/s, '');
}

export const decodeKernels = (fields: MiTuple) =>
  tableRows(fields).flatMap((row) => {
    const [kernel, device, gridDim, blockDim] = [
      integer(row, 'kernel'),
      integer(row, 'device'),
      triple(row, 'gridDim'),
      triple(row, 'blockDim'),
    ];
    if (kernel === undefined || device === undefined || !gridDim || !blockDim) return [];
    return {
      kernel,
      device,
      gridId: integer(row, 'grid') ?? 0,
      sms: setBits(address(row, 'sms_mask')),
      name: kernelName(text(row, 'invocation') ?? ''),
      status: text(row, 'status') ?? '',
      gridDim,
      blockDim,
    };
  });

export const decodeWarps = (fields: MiTuple) =>
  tableRows(fields).flatMap((row) => {
    const [warp, thread] = [integer(row, 'warp'), triple(row, 'threadIdx')];
    if (warp === undefined || !thread) return [];
    const [activeLanes, divergentLanes] = [
      countBits(text(row, 'active_lanes_mask')),
      countBits(text(row, 'divergent_lanes_mask')),
    ];
    return { warp, thread, activeLanes, divergentLanes, address: address(row, 'active_physical_pc') ?? '0x0' };
  });

export const decodeLanes = (fields: MiTuple) =>
  tableRows(fields).flatMap((row) => {
    const [lane, thread, exception] = [integer(row, 'lane'), triple(row, 'threadIdx'), text(row, 'exception')];
    if (lane === undefined || !thread) return [];
    const faulted = exception && exception !== 'None' && { exception };
    return { lane, thread, state: text(row, 'state') ?? '', address: address(row, 'physical_pc') ?? '0x0', ...faulted };
  });

/** Runs of resident blocks, whether or not the table is coalesced. */
export const decodeBlockRuns = (fields: MiTuple) =>
  tableRows(fields).flatMap((row) => {
    const from = triple(row, 'from') ?? triple(row, 'blockIdx');
    return from ? { from, to: triple(row, 'to') ?? from } : [];
  });

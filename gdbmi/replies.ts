import { asTuple, integer, type MiTuple, text, tuple, tuples } from './records';

export type Triple = [number, number, number];

export interface CudaFocus {
  device: number;
  sm: number;
  warp: number;
  lane: number;
  kernel: number;
  grid: number;
  block: Triple;
  thread: Triple;
}

export interface MiFrame {
  level: number;
  address: string;
  function?: string;
  file?: string;
  line?: number;
  library?: string;
}

/** Reads "(1,2,0)". */
export function triple(from: MiTuple | undefined, key: string): Triple | undefined {
  const match = /^\((\d+),(\d+),(\d+)\)/.exec(text(from, key) ?? '');
  return match ? [Number(match[1]), Number(match[2]), Number(match[3])] : undefined;
}

/** Hexadecimal without leading zeros, so that equal addresses are equal strings. */
export function address(from: MiTuple | undefined, key: string): string | undefined {
  const digits = /^0x0*([0-9a-f]+)/i.exec(text(from, key) ?? '')?.[1];
  return digits && `0x${digits.toLowerCase()}`;
}

/** 12.4 answers `-cuda-focus-query` with "kernel 0, grid 2, block (2,0,0), …". */
const focusInWords = (words: string): MiTuple =>
  Object.fromEntries(
    [...words.matchAll(/(\w+) (\d+|\([\d,]+\))/g)].map(([, name = '', value]) => [
      name.replace(/^(block|thread)$/, '$1Idx'),
      value,
    ]),
  );

/** The `CudaFocus` of a stop or a reply; undefined when the focus is on the host. */
export function decodeFocus(fields: MiTuple): CudaFocus | undefined {
  const focus = tuple(fields, 'CudaFocus') ?? focusInWords(text(fields, '') ?? '');
  const block = triple(focus, 'blockIdx');
  const thread = triple(focus, 'threadIdx');
  const [device, sm, warp, lane, kernel, grid] = ['device', 'sm', 'warp', 'lane', 'kernel', 'grid'].map((key) =>
    integer(focus, key),
  );
  if (!block || !thread || kernel === undefined || grid === undefined) return undefined;
  if (device === undefined || sm === undefined || warp === undefined || lane === undefined) return undefined;
  return { device, sm, warp, lane, kernel, grid, block, thread };
}

export function decodeFrame(frame: MiTuple): MiFrame {
  const name = text(frame, 'func');
  const file = text(frame, 'fullname') ?? text(frame, 'file');
  const line = integer(frame, 'line');
  const library = text(frame, 'from');
  return {
    level: integer(frame, 'level') ?? 0,
    address: address(frame, 'addr') ?? '0x0',
    ...(name && name !== '??' && { function: name }),
    ...(file && line ? { file, line } : {}),
    ...(library && { library }),
  };
}

/** The rows of a `-cuda-info-*` reply. The table's name changes with the version and with `set cuda coalescing`. */
export function tableRows(fields: MiTuple): MiTuple[] {
  const table = Object.values(fields)
    .map(asTuple)
    .find((value) => value?.body !== undefined);
  return tuples(table, 'body');
}

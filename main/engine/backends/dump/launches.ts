import { volume } from '../../../../common/coordinates';
import { type Dim3, WARP_SIZE } from '../../../../protocol/coordinates';
import type { Device, Kernel, Module, SmFault } from '../../model/gpu-state';
import { damaged, readExactly } from './file';
import { type Row, Section, type Tables } from './sections';

/** A kernel, with the sections and addresses that only the dump knows. */
export interface Launch {
  row: number;
  kernel: Kernel;
  constantBanks: Map<number, { address: number; size: number }>;
}

export interface Launches {
  devices: Device[];
  modules: Module[];
  launches: Launch[];
  sms: { row: number; device: number; sm: number }[];
  smFaults: SmFault[];
}

const MAX_BLOCK_THREADS = 1024;
const MAX_NAME_BYTES = 256;
const MAX_PARAMETER_BYTES = 2 ** 16;

/** Everything in a dump above its blocks. The numbers are the offsets of fields in cudacoredump.h's structs. */
export async function readLaunches(tables: Tables): Promise<Launches> {
  const { file } = tables.sections;
  const deviceRows: Row[] = [];
  const deviceTable = tables.sections.type.indexOf(Section.devices);
  if (deviceTable < 0) throw damaged(file, 'it has no table of devices');
  await tables.eachRow([deviceTable], (row) => deviceRows.push(row));
  const devices: (Device & { row: number })[] = [];
  for (const row of deviceRows) {
    const [name, architecture] = await Promise.all([stringAt(tables, row.u64(0)), stringAt(tables, row.u64(16))]);
    devices.push({ row: row.id, id: row.u32(24), name, architecture, sms: row.u32(36), warpsPerSm: row.u32(40) });
  }

  const contexts = await tables.below(devices, Section.contexts, (row) => ({
    row: row.id,
    handle: row.u64(0),
    sharedWindow: row.u64(8),
    localWindow: row.u64(16),
  }));
  const modules = new Map(
    await tables.below(contexts, Section.modules, (row) => [row.u64(0), cubinOf(tables, row.id)] as const),
  );

  const launches = await tables.below(devices, Section.grids, (row, device): Launch => {
    const context = contexts.find(({ handle }) => handle === row.u64(8));
    const [grid, block, cluster] = [row.dim3(72), row.dim3(84), row.dim3(104)];
    if (!context || volume(block) === 0 || volume(block) > MAX_BLOCK_THREADS)
      throw damaged(file, `grid ${row.u64(0)} is not one that a GPU can run`);
    const kernel: Kernel = {
      id: -1,
      device: device.id,
      gridId: Number(BigInt.asIntN(64, row.u64(0))),
      entry: row.u64(24),
      module: modules.get(row.u64(32)),
      grid,
      block,
      ...(volume(cluster) > 1 && { cluster }),
      parametersAt: row.u32(48),
      parameters: parametersOf(tables, row.id),
      sharedWindow: context.sharedWindow,
      localWindow: context.localWindow,
    };
    return { row: row.id, kernel, constantBanks: new Map() };
  });
  await tables.below(launches, Section.constantBanks, (row, { constantBanks }) =>
    constantBanks.set(row.u32(12), { address: Number(row.u64(0)), size: row.u32(8) }),
  );

  const smFaults: SmFault[] = [];
  const sms = await tables.below(devices, Section.sms, (row, { id: device }) => {
    const [sm, exception] = [row.u32(0), row.u32(8)];
    if (exception) smFaults.push({ device, sm, exception, ...(row.u32(12) !== 0 && { errorPc: row.u64(16) }) });
    return { row: row.id, device, sm };
  });
  return {
    devices: devices.map(({ row: _, ...device }) => device),
    modules: [...modules.values()].filter((module) => module !== undefined),
    launches,
    sms,
    smFaults,
  };
}

export const cellsPerBlock = (block: Dim3) => Math.ceil(volume(block) / WARP_SIZE) * WARP_SIZE;

async function stringAt({ sections }: Tables, index: bigint): Promise<string> {
  const table = sections.type.indexOf(Section.strings);
  const length = Math.min(MAX_NAME_BYTES, (sections.size[table] ?? 0) - Number(index));
  if (length <= 0) return '';
  const bytes = await readExactly(sections.file, (sections.offset[table] ?? 0) + Number(index), length);
  return new TextDecoder().decode(bytes).split('\0')[0] ?? '';
}

function parametersOf(tables: Tables, row: number): Kernel['parameters'] {
  const section = tables.child(row, Section.parameters);
  const { file, offset, size } = tables.sections;
  const length = Math.min(size[section] ?? 0, MAX_PARAMETER_BYTES);
  return section === 0 || length === 0 ? undefined : () => file.read(offset[section] ?? 0, length);
}

function cubinOf(tables: Tables, row: number): Module | undefined {
  const section = tables.child(row, Section.relocatedCubin);
  const { file } = tables.sections;
  const [start = 0, size = 0] = [tables.sections.offset[section], tables.sections.size[section]];
  if (size === 0) return undefined;
  return {
    size,
    read: async (offset, length) =>
      offset >= 0 && offset < size ? file.read(start + offset, Math.min(length, size - offset)) : new Uint8Array(),
  };
}

import { elfSectionsOf } from '../../backends/dump/cubin/elf';
import type { Host } from '../../hosts/host';

/** One build of one source file, as nvcc embeds it in a program. */
export interface DeviceImage {
  kind: 'sass' | 'ptx';
  /** 90 for sm_90. */
  arch: number;
  /** sm_90a runs on that GPU alone, and sm_100f within its family. */
  variant?: 'a' | 'f';
  /** `full` is -G, and `lines` is -lineinfo. */
  debugInfo: 'full' | 'lines' | 'none';
  /** As it was given to nvcc. Only a build with debug information records it. */
  source?: string;
}

export interface DeviceCode {
  images: DeviceImage[];
  /** False if the program holds more images than were read. */
  complete: boolean;
  /** Whether host code was built with -g. */
  hostDebugInfo: boolean;
}

const FATBIN_MAGIC = 0xba55ed50;
const IMAGE_KINDS: Record<number, DeviceImage['kind']> = { 1: 'ptx', 2: 'sass' };
const FLAGS = { debug: 0x2, thisArchOnly: 0x100000, family: 0x200000 };
/** Each header costs a read, and a library that is linked statically brings thousands. */
const MAX_READS = 400;
const HEADER_BYTES = 512;

/** Reads the headers alone, so it needs no cuobjdump and is quick on a large program. Undefined if the file is no ELF. */
export async function readDeviceCode(host: Host, path: string): Promise<DeviceCode | undefined> {
  const read = async (offset: number, length: number) => Buffer.from(await host.read(path, offset, length));
  const sections = await elfSectionsOf(host, path);
  if (!sections) return undefined;
  const hostDebugInfo = ['.debug_line', '.zdebug_line', '.gnu_debuglink'].some((name) => sections.has(name));
  const { offset = 0, size = 0 } = sections.get('.nv_fatbin') ?? {};
  const images: DeviceImage[] = [];
  let at = offset;
  for (let reads = 0; at < offset + size && reads < MAX_READS; reads++) {
    const header = await read(at, HEADER_BYTES);
    if (header.length < 64) break;
    if (header.readUInt32LE(0) === FATBIN_MAGIC) {
      at += header.readUInt16LE(6);
    } else if (header.readBigUInt64LE(0) === 0n) {
      at += 8;
    } else {
      if (header.readUInt32LE(4) < 48) break;
      const image = decodeImage(header);
      if (image) images.push(image);
      at += header.readUInt32LE(4) + Number(header.readBigUInt64LE(8));
    }
  }
  return { images, complete: at >= offset + size, hostDebugInfo };
}

function decodeImage(header: Buffer): DeviceImage | undefined {
  const kind = IMAGE_KINDS[header.readUInt16LE(0)];
  if (!kind) return undefined;
  const flags = header.readUInt32LE(40);
  const nameAt = header.readUInt32LE(32);
  const name = header.toString('utf8', nameAt, nameAt + header.readUInt32LE(36));
  return {
    kind,
    arch: header.readUInt32LE(28),
    variant: flags & FLAGS.thisArchOnly ? 'a' : flags & FLAGS.family ? 'f' : undefined,
    debugInfo: flags & FLAGS.debug ? 'full' : name ? 'lines' : 'none',
    // The linker adds an image of its own, whose name lists the objects with a space after each.
    source: name && !name.endsWith(' ') ? name : undefined,
  };
}

const majorOf = (arch: number) => Math.floor(arch / 10);

/** SASS runs on later GPUs of its own generation, and PTX on all later ones. */
export function runsOn({ kind, arch, variant }: DeviceImage, gpuArch: number): boolean {
  if (variant === 'a') return arch === gpuArch;
  return arch <= gpuArch && ((kind === 'ptx' && !variant) || majorOf(arch) === majorOf(gpuArch));
}

/** Such as "sm_80, compute_80". */
export const describeArchs = (images: DeviceImage[]) =>
  [
    ...new Set(images.map(({ kind, arch, variant = '' }) => `${kind === 'ptx' ? 'compute' : 'sm'}_${arch}${variant}`)),
  ].join(', ');

export const archFlags = (arch: number) => `-arch=sm_${arch} (or -arch=native on that machine)`;

export const DEBUG_FLAGS = '-g -G, or with -lineinfo to keep the optimisation and do without locals';

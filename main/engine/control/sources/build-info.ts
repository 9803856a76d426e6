import { posix } from 'node:path';
import { inflateSync } from 'node:zlib';
import { sameFile } from '../../../../common/paths';
import { type ElfSection, elfSectionsOf } from '../../backends/dump/cubin/elf';
import { type SourceRecord, sourceRecords } from '../../backends/dump/cubin/line-table';
import type { Host } from '../../hosts/host';
import { runScript } from '../../hosts/run';
import { getOrCreate, memoize } from '../../memoize';
import type { Session } from '../session';
import { namesakes } from './names';

/** A header may be in hundreds of cubins, and a few tell as much. */
const MAX_BINARIES = 16;
const MAX_SECTION_BYTES = 2 ** 25;
const COMPRESSION_HEADER_BYTES = 24;
const UNPACK_MS = 5000;

/** What the code that is being debugged says of one of its sources. */
export interface BuildInfo {
  records: SourceRecord[];
  /** The program or library that the source went into. Device code in a dump, or compiled at run time, has none. */
  binary?: { path: string; modifiedMs: number };
}

const caches = memoize((session: Session) => {
  const all = {
    byFile: new Map<string, { kernel: number | undefined; info: Promise<BuildInfo> }>(),
    byBinary: new Map<string, Promise<SourceRecord[]>>(),
    embedded: new Map<string, Promise<SourceRecord[]>>(),
  };
  // A program that is rebuilt before the run is read again.
  if (session.state.status === 'ready' || session.state.status === 'starting')
    session.once('resumed', () => {
      for (const cache of Object.values(all)) cache.clear();
    });
  return all;
});

/** Device code is loaded late, so until it has told something, each new kernel is a reason to ask again. */
export async function buildInfo(session: Session, file: string): Promise<BuildInfo> {
  const { byFile } = caches(session);
  const thread = session.state.selection?.thread;
  const kernel = thread?.kind === 'gpu' ? thread.kernel : undefined;
  const known = byFile.get(file);
  const earlier = await known?.info;
  if (earlier && (earlier.records.length > 0 || kernel === undefined || kernel === known?.kernel)) return earlier;
  // The file on the disk may have been rebuilt since the first look.
  const info = readBuildInfo(session, file).then((now) => ({ ...now, binary: earlier?.binary ?? now.binary }));
  byFile.set(file, { kernel, info });
  return info;
}

async function readBuildInfo(session: Session, file: string): Promise<BuildInfo> {
  const { host } = session;
  const holders = (await namesakes(session, file)).filter((other) => posix.normalize(other.file) === file);
  const binaries = [...new Set(holders.map(({ binary }) => binary))].filter((binary) => binary.startsWith('/'));
  const read = (binary: string) => getOrCreate(caches(session).byBinary, binary, () => recordsIn(host, binary));
  // cuda-gdb unpacks device code into files of its own.
  const path = binaries.find((binary) => !binary.includes('/cuda-dbg/'));
  const [info, ...records] = await Promise.all([
    path ? host.stat(path) : undefined,
    ...binaries.slice(0, MAX_BINARIES).map(read),
  ]);
  return {
    records: about(file, records.flat()),
    binary: path && info ? { path, modifiedMs: info.modifiedMs } : undefined,
  };
}

/** From the device code inside a host binary, which cuda-gdb has not loaded. It takes a run of cuobjdump. */
export async function embeddedRecords(session: Session, binary: string, file: string): Promise<SourceRecord[]> {
  const { host, state } = session;
  const unpack = async () => {
    const size = (await elfSectionsOf(host, binary).catch(() => undefined))?.get('.nv_fatbin')?.size;
    if (!size || size > MAX_SECTION_BYTES) return [];
    const folder = `${await host.scratch()}/cubins-${[...caches(session).embedded.keys()].indexOf(binary)}`;
    const script = 'rm -rf "$1" && mkdir "$1" && cd "$1" && PATH=$PATH:$3 exec cuobjdump -xelf all "$2"';
    await runScript(host, script, [folder, binary, posix.dirname(state.debugger?.path ?? '/')], {
      timeoutMs: UNPACK_MS,
    });
    return (await Promise.all((await host.list(folder)).map((name) => recordsIn(host, `${folder}/${name}`)))).flat();
  };
  return about(file, await getOrCreate(caches(session).embedded, binary, unpack));
}

/** A name without its folder may end the paths of two files, so the longest counts. */
function about(file: string, records: SourceRecord[]): SourceRecord[] {
  const fitting = records.filter((record) => sameFile(record.file, file));
  const longest = fitting.reduce((length, record) => Math.max(length, record.file.length), 0);
  return fitting.filter((record) => record.file.length === longest);
}

/** Empty for a binary that cannot be read, which leaves its time as the only evidence. */
async function recordsIn(host: Host, binary: string): Promise<SourceRecord[]> {
  const content = async (section: ElfSection | undefined) => {
    if (!section || section.size > MAX_SECTION_BYTES) return undefined;
    const bytes = Buffer.from(await host.read(binary, section.offset, section.size));
    return section.compressed
      ? inflateSync(bytes.subarray(COMPRESSION_HEADER_BYTES), { maxOutputLength: 4 * MAX_SECTION_BYTES })
      : bytes;
  };
  try {
    const sections = await elfSectionsOf(host, binary);
    const [line, lineStrings] = await Promise.all(
      ['.debug_line', '.debug_line_str'].map((name) => content(sections?.get(name))),
    );
    return line ? sourceRecords({ line, lineStrings }) : [];
  } catch {
    return [];
  }
}

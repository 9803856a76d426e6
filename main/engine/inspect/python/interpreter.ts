import { baseName } from '../../../../common/paths';
import layouts from '../../../../common/python-layouts.json' with { type: 'json' };
import { elfSectionsOf, elfSymbols } from '../../backends/dump/cubin/elf';
import type { Host } from '../../hosts/host';
import type { ProcessMemory } from './memory';

/** Offsets in bytes, or -1; tracer/python.h says of what. */
export type Layout = (typeof layouts)[number];

/** A CPython of a version and build whose structures are known. */
export interface Interpreter {
  layout: Layout;
  /** The addresses of `_PyRuntime` and `PyCode_Type`. */
  runtime: number;
  codeType: number;
}

export interface MappedFile {
  start: number;
  file: string;
}

const WANTED = new Set(['_PyRuntime', 'PyCode_Type', 'Py_Version', 'Py_NewRef']);
const TYPE_BASIC_SIZE = 32;
const FINAL_RELEASE = 0xf0;
const FIXED_ADDRESS = 2;

async function exportsOf(host: Host, { start, file }: MappedFile): Promise<[string, number][]> {
  const sections = await elfSectionsOf(host, file);
  const [table, names] = [sections?.get('.dynsym'), sections?.get('.dynstr')];
  if (!table || !names) return [];
  const read = async ({ offset, size }: { offset: number; size: number }) =>
    Buffer.from(await host.read(file, offset, size));
  const [type, symbols, strings] = await Promise.all([read({ offset: 16, size: 2 }), read(table), read(names)]);
  const base = type.readUInt16LE() === FIXED_ADDRESS ? 0 : start;
  return elfSymbols(symbols, strings)
    .filter(({ name, address }) => address > 0 && WANTED.has(name))
    .map(({ name, address }) => [name, base + address]);
}

/** `mappings` are in the order of their addresses, in which the program comes before its libraries. */
export async function findInterpreter(
  host: Host,
  mappings: MappedFile[],
  memory: ProcessMemory,
): Promise<Interpreter | undefined> {
  const files = mappings.filter(({ file }) => /^\/(?!dev\/|memfd:|SYSV)/.test(file));
  if (!files.some(({ file }) => file.includes('python'))) return undefined;
  // The program's go last, since the dynamic linker may have copied a library's variable into it.
  const modules = [files.find(({ file }) => /^libpython3\.\d/.test(baseName(file))) ?? [], files.slice(0, 1)].flat();
  const found = await Promise.all(modules.map((module) => exportsOf(host, module).catch(() => [])));
  const { _PyRuntime: runtime, PyCode_Type: codeType, Py_Version, Py_NewRef } = Object.fromEntries(found.flat());
  if (!runtime || !codeType || !Py_NewRef) return undefined;
  // Py_NewRef came with 3.10, and Py_Version with 3.11.
  const version = Py_Version ? await memory.int(Py_Version) : (0x030a << 16) | FINAL_RELEASE;
  const layout = layouts.find(({ minor }) => version >> 16 === 0x300 + minor && (version & 0xff) === FINAL_RELEASE);
  // A build whose objects have a larger header, such as a free-threaded one, has something else there.
  const fits = layout && (await memory.word(codeType + TYPE_BASIC_SIZE)) === layout.codeSize;
  return fits ? { layout, runtime, codeType } : undefined;
}

import { type Column, Presence, type RegisterFile } from '../../model/gpu-state';
import { damaged, readRanges } from './file';
import { Section, type Tables } from './sections';
import type { Threads } from './threads';

const FILES = {
  register: { section: Section.registers, perWarp: false },
  predicate: { section: Section.predicates, perWarp: false },
  uniformRegister: { section: Section.uniformRegisters, perWarp: true },
  uniformPredicate: { section: Section.uniformPredicates, perWarp: true },
};
const MAX_REGISTERS = 256;

/**
 * One register file of all threads. A thread's registers are read together when the first is asked for, and kept: they
 * lie scattered through the dump, but an H100 has only 33 MB of them.
 */
export class Registers {
  private readonly shift: number;
  /** For each lane or warp, its section, and where its words start. */
  private readonly sections: Uint32Array;
  private readonly starts: Float64Array;
  private readonly loaded: Uint8Array;
  private readonly words: Uint32Array;

  constructor(
    private readonly tables: Tables,
    private readonly threads: Threads,
    name: RegisterFile,
  ) {
    const { section, perWarp } = FILES[name];
    const { file, size } = tables.sections;
    const rows = perWarp ? threads.warpRows : threads.laneRows;
    this.shift = perWarp ? 5 : 0;
    this.sections = new Uint32Array(rows.length);
    this.starts = new Float64Array(rows.length + 1);
    let total = 0;
    for (let unit = 0; unit < rows.length; unit++) {
      const own = tables.child(rows[unit] as number, section);
      this.sections[unit] = own;
      total += Math.min(MAX_REGISTERS, Math.floor((size[own] as number) / 4));
      this.starts[unit + 1] = total;
    }
    if (total * 4 > file.size) throw damaged(file, 'its registers overlap');
    this.loaded = new Uint8Array(rows.length);
    this.words = new Uint32Array(total);
  }

  async read(number: number, cells: Uint32Array): Promise<Column<Uint32Array>> {
    await this.load(cells);
    const { starts, words, shift } = this;
    const values = new Uint32Array(cells.length);
    const presence = new Uint8Array(cells.length);
    for (let at = 0; at < cells.length; at++) {
      const cell = cells[at] as number;
      const word = (starts[cell >> shift] ?? 0) + number;
      const exists = (this.threads.stackOf[cell] ?? -1) >= 0 && word < (starts[(cell >> shift) + 1] ?? 0);
      if (exists && number >= 0) values[at] = words[word] as number;
      else presence[at] = Presence.invalid;
    }
    return { values, presence };
  }

  private async load(cells: Uint32Array): Promise<void> {
    const { starts, words, loaded, shift } = this;
    const { file, offset } = this.tables.sections;
    const units: number[] = [];
    for (const cell of cells)
      if (loaded[cell >> shift] === 0 && units.at(-1) !== cell >> shift) units.push(cell >> shift);
    const countOf = (unit: number) => (starts[unit + 1] as number) - (starts[unit] as number);
    await readRanges(
      file,
      units.map((unit) => offset[this.sections[unit] as number] as number),
      (range) => countOf(units[range] as number) * 4,
      (range, bytes, at) => {
        const unit = units[range] as number;
        for (let word = starts[unit] as number, end = word + countOf(unit); word < end; word++, at += 4)
          words[word] = bytes.getUint32(at, true);
      },
    );
    for (const unit of units) loaded[unit] = 1;
  }
}

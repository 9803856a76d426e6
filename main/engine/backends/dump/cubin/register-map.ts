import { Cursor } from './cursor';

/** Where 32 bits of a PTX register are kept. */
export interface LiveRange {
  /** 1 for the high half of a 64-bit register. */
  part: number;
  /** A `CUDBGRegClass` of cudadebugger.h. */
  kind: number;
  /** The register's number, or for a spill the stack pointer's number and the offset. */
  at: number;
  /** The offsets in the function of the instruction that writes it or begins a block, and of the last that needs it. */
  from: number;
  to: number;
}

export const REGISTER_CLASS = { half: 4, full: 5, spilled: 7, uniform: 11 };

/** By the PTX register's name, such as `%rd1`. */
export type RegisterMap = Map<string, LiveRange[]>;

/** Where the rows of each function lie in `.nv_debug_info_reg_sass`, by its mangled name. */
export function registerMapOffsets(section: Buffer): Map<string, number> {
  const offsets = new Map<string, number>();
  for (const cursor = new Cursor(section); !cursor.done; ) {
    offsets.set(cursor.string(), cursor.at);
    for (let left = cursor.integer(4); left > 0; left--) {
      cursor.skip(4);
      cursor.skip(section.indexOf(0, cursor.at) + 13 - cursor.at);
    }
  }
  return offsets;
}

export function readRegisterMap(section: Buffer, offset: number): RegisterMap {
  const map: RegisterMap = new Map();
  const cursor = new Cursor(section, offset);
  for (let left = cursor.integer(4); left > 0; left--) {
    const [part, name] = [cursor.integer(4) & 3, cursor.string()];
    const ranges = map.get(name) ?? [];
    const [at, kind] = [cursor.integer(3), cursor.integer(1)];
    ranges.push({ part, at, kind, from: cursor.integer(4), to: cursor.integer(4) });
    map.set(name, ranges);
  }
  return map;
}

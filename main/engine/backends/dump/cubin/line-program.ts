import { bisector } from 'd3-array';
import { Cursor, unlessDamaged } from './cursor';
import type { LineUnit } from './line-table';

/** Holds for the instructions from `address` up to `end`. */
export interface LineRow {
  address: number;
  end: number;
  file?: string;
  line: number;
  /** In code that was inlined with `-lineinfo`: the row of the call, and where `.debug_str` names what it calls. */
  inlined?: { call: LineRow; nameAt: number };
}

const STANDARD = { copy: 1, advancePc: 2, advanceLine: 3, setFile: 4, constAddPc: 8, fixedAdvancePc: 9 };
const EXTENDED = { endSequence: 1, setAddress: 2, nvidiaInlinedCall: 0x90, nvidiaFunctionName: 0x91 };

/** The rows of these units that cover an instruction, by address. A damaged unit gives the rows before the damage. */
export function lineRows(units: LineUnit[]): LineRow[] {
  const rows: LineRow[] = [];
  for (const unit of units) unlessDamaged(() => run(unit, rows));
  return rows.filter(({ address, end }) => end > address).sort((a, b) => a.address - b.address);
}

export function rowAt(rows: LineRow[], address: number): LineRow | undefined {
  const row = rows[bisector((one: LineRow) => one.address).right(rows, address) - 1];
  return row && address < row.end ? row : undefined;
}

function run({ program, files, instructionBytes, lineBase, lineRange, operands, namesAt }: LineUnit, rows: LineRow[]) {
  if (lineRange === 0) return;
  const initial = { address: 0, file: 1, line: 1, callRow: 0, nameAt: 0 };
  let state = { ...initial };
  let sequenceAt = rows.length;
  const closeRow = () => {
    const last = rows.length > sequenceAt && rows.at(-1);
    if (last) last.end = state.address;
  };
  const addRow = () => {
    closeRow();
    const { address, file, line, callRow, nameAt } = state;
    const call = callRow > 0 ? rows[sequenceAt + callRow - 1] : undefined;
    rows.push({ address, end: address, file: files[file]?.file, line, inlined: call && { call, nameAt } });
  };
  const advance = (special: number) => {
    state.address += Math.floor((special - operands.length - 1) / lineRange) * instructionBytes;
  };
  for (const code = new Cursor(program); !code.done; ) {
    const opcode = code.integer(1);
    if (opcode > operands.length) {
      advance(opcode);
      state.line += lineBase + ((opcode - operands.length - 1) % lineRange);
      addRow();
    } else if (opcode === 0) {
      const extended = new Cursor(code.bytes(code.uleb()));
      const kind = extended.integer(1);
      if (kind === EXTENDED.setAddress) state.address = extended.integer(8);
      if (kind === EXTENDED.nvidiaInlinedCall) state.callRow = extended.uleb();
      if (kind === EXTENDED.nvidiaInlinedCall || kind === EXTENDED.nvidiaFunctionName)
        state.nameAt = namesAt + extended.uleb();
      if (kind === EXTENDED.endSequence) {
        closeRow();
        state = { ...initial };
        sequenceAt = rows.length;
      }
    } else if (opcode === STANDARD.copy) addRow();
    else if (opcode === STANDARD.advancePc) state.address += code.uleb() * instructionBytes;
    else if (opcode === STANDARD.advanceLine) state.line += code.sleb();
    else if (opcode === STANDARD.setFile) state.file = code.uleb();
    else if (opcode === STANDARD.constAddPc) advance(255);
    else if (opcode === STANDARD.fixedAdvancePc) state.address += code.integer(2);
    else for (let left = operands[opcode - 1] ?? 0; left > 0; left--) code.uleb();
  }
}

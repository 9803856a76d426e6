/** From sm_70 on. The low nine bits are the opcode, and the third byte is the first register that it writes. */
export const INSTRUCTION_BYTES = 16;

/** MOV, SEL, FSEL, FSETP, ISETP, IADD3, LEA, LOP3, PRMT, SHF, FMUL, FADD, FFMA, IMAD and R2UR. */
const ONE_REGISTER = [0x02, 0x07, 0x08, 0x0b, 0x0c, 0x10, 0x11, 0x12, 0x16, 0x19, 0x20, 0x21, 0x23, 0x24, 0xca];
/** LD, LDG, LDL and LDS. Bits 73 to 75 give their width, and up to 4 that is 32 bits. */
const LOADS = [0x180, 0x181, 0x183, 0x184];
/** BAR, BSYNC, BSSY, YIELD, BRA, ST, STG, STL and STS. */
const NO_REGISTER = [0x11d, 0x141, 0x145, 0x146, 0x147, 0x185, 0x186, 0x187, 0x188];
const CALLS = [0x143, 0x144];
/** These have a second destination. */
const TEXTURES = { from: 0x15c, to: 0x17f };
/** These can fill most of a thread's registers. */
const MATRIX_PRODUCTS = { from: 0x1e0, to: 0x1ff };
const WIDEST_RESULT = 8;

/** False only if the instruction at this offset certainly leaves a general register alone. */
export function mayWrite(architecture: string, code: Uint8Array, offset: number, register: number): boolean {
  if (offset + INSTRUCTION_BYTES > code.length) return true;
  const byte = (at: number) => code[offset + at] ?? 0;
  const opcode = byte(0) | ((byte(1) & 1) << 8);
  const isAmong = ({ from, to }: typeof TEXTURES) => opcode >= from && opcode <= to;
  if (NO_REGISTER.includes(opcode)) return false;
  if (CALLS.includes(opcode) || isAmong(TEXTURES) || isAmong(MATRIX_PRODUCTS)) return true;
  // From sm_100 on, some of these have a 64-bit form.
  const isNarrow =
    (/^sm_[789]\da?$/.test(architecture) && ONE_REGISTER.includes(opcode)) ||
    (LOADS.includes(opcode) && ((byte(9) >> 1) & 7) <= 4);
  const distance = register - byte(2);
  return distance >= 0 && distance < (isNarrow ? 1 : WIDEST_RESULT);
}

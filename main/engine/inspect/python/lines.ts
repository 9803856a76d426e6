// A code object's table of lines, as tracer/python-stack.c reads it too. Each gives 0 for an instruction without one.

/** Python 3.10: pairs of a length in bytes and a change of line. */
export function lineFromPairs(table: Buffer, firstLine: number, instruction: number): number {
  let [line, bytes] = [firstLine, 2 * instruction];
  for (let at = 0; at + 1 < table.length; at += 2) {
    const step = table.readInt8(at + 1);
    if (step !== -128) line += step;
    bytes -= table.readUInt8(at);
    if (bytes < 0) return step === -128 ? 0 : line;
  }
  return 0;
}

/** From 3.11 on: entries of several forms, in which only the first byte has its top bit set. */
export function lineFromLocations(table: Buffer, firstLine: number, instruction: number): number {
  let [line, left] = [firstLine, instruction];
  for (const [at, byte] of table.entries()) {
    if (byte < 128) continue;
    const form = (byte >> 3) & 15;
    if (form === 11 || form === 12) line += form - 10;
    if (form === 13 || form === 14) {
      let step = 0;
      for (const [position, part] of table.subarray(at + 1, at + 6).entries()) {
        step |= (part & 63) << (6 * position);
        if (part < 64) break;
      }
      line += step & 1 ? -(step >>> 1) : step >>> 1;
    }
    left -= (byte & 7) + 1;
    if (left < 0) return form === 15 ? 0 : line;
  }
  return 0;
}

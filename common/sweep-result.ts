import type { Readings, SweepOutline } from '../protocol/sweep';
import type { Value } from '../protocol/values';

/** A sweep's updates, put together. */
export class SweepResult {
  /** By cell. A live cell without one has not been read yet. */
  readonly values: (Value | undefined)[];
  /** By cell, where the value is available and a number. NaN elsewhere, so see `isNumber`. */
  readonly numbers: Float64Array;
  readonly isNumber: Uint8Array;
  readonly functions: (string | undefined)[];
  read = 0;

  constructor(readonly outline: SweepOutline) {
    this.values = new Array(outline.cells).fill(undefined);
    this.functions = new Array(outline.cells).fill(undefined);
    this.numbers = new Float64Array(outline.cells).fill(Number.NaN);
    this.isNumber = new Uint8Array(outline.cells);
  }

  add(readings: Readings[]): void {
    for (const reading of readings) {
      for (const [position, cell] of reading.cells.entries()) {
        const value = reading.values[position];
        const number = value?.state === 'available' ? numberIn(value.text) : undefined;
        this.values[cell] = value;
        this.functions[cell] = reading.function;
        this.numbers[cell] = number ?? Number.NaN;
        this.isNumber[cell] = Number(number !== undefined);
      }
      this.read += reading.cells.length;
    }
  }

  /** Whether a condition holds in a cell, as C would judge it. */
  holds(cell: number): boolean {
    return this.isNumber[cell] === 1 && this.numbers[cell] !== 0;
  }

  /** The cells that have a thread, in order. */
  liveCells(): number[] {
    const { first, count, live } = this.outline;
    const cells: number[] = [];
    for (let cell = first; cell < first + count; cell++) if (live[cell]) cells.push(cell);
    return cells;
  }
}

const WORDS = new Map([
  ['true', 1],
  ['false', 0],
  ['inf', Number.POSITIVE_INFINITY],
  ['-inf', Number.NEGATIVE_INFINITY],
]);

/** Reads a scalar as cuda-gdb prints it: a character or a pointer has more text after its number. */
export function numberIn(text: string): number | undefined {
  if (/^-?nan(\(|$)/.test(text)) return Number.NaN;
  const digits = /^(0x[0-9a-f]+|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?:$| ['"<])/.exec(text)?.[1];
  return digits === undefined ? WORDS.get(text) : Number(digits);
}

import { asTuple, type MiTuple, type MiValue } from './records';

const MAX_COLUMNS = 64;

/**
 * Reads the rows of a table, which repeat one set of keys, through a pattern made for them: a few times faster than
 * scanning each field. A row that does not fit, by its keys or by an escape, is left to the scanner.
 */
export class RowReader {
  /** Where the last row that was read ends. */
  end = 0;
  private readonly pattern: RegExp;
  private readonly cells: (string | undefined)[] = [];

  /** Undefined unless the sample is a tuple of strings. Its keys must come from the scanner, so that they need no escaping. */
  static like(name: string, sample: MiValue): RowReader | undefined {
    const row = asTuple(sample) ?? {};
    const keys = Object.keys(row);
    const flat = keys.every((key) => key !== '' && typeof row[key] === 'string');
    return flat && keys.length > 0 && keys.length <= MAX_COLUMNS ? new RowReader(name, keys, row) : undefined;
  }

  private constructor(
    name: string,
    private readonly keys: string[],
    private previous: MiTuple,
  ) {
    const fields = keys.map((key) => `${key}="([^"\\\\]*)"`).join(',');
    this.pattern = new RegExp(`${name && `${name}=`}\\{${fields}\\}`, 'y');
  }

  read(line: string, at: number): MiTuple | undefined {
    const { pattern, keys, previous } = this;
    pattern.lastIndex = at;
    const match = pattern.exec(line);
    if (!match) return undefined;
    this.end = pattern.lastIndex;
    // Most cells repeat the one above. Sharing those spares both the store and the garbage collector.
    const row = { ...previous };
    for (let column = 0; column < keys.length; column++) {
      const cell = match[column + 1];
      if (this.cells[column] === cell) continue;
      this.cells[column] = cell;
      row[keys[column] as string] = cell;
    }
    this.previous = row;
    return row;
  }
}

import type { Dtype } from '../../../../protocol/dtypes';

export interface ArrayHeader {
  /** Absent for raw bytes, which is how NumPy saves the types that it lacks, such as bfloat16. */
  dtype?: Dtype;
  /** Of an element in the file. A complex128 has twice the bytes of the `c64` that it is read as. */
  itemBytes: number;
  bigEndian: boolean;
  fortranOrder: boolean;
  shape: number[];
  dataOffset: number;
}

export interface StoredArray {
  header: ArrayHeader;
  /** Gives bytes that the caller may change. The elements start at the header's `dataOffset`. */
  read(offset: number, length: number): Promise<Buffer>;
}

/** A file's arrays by name. One that cannot be compared says why when it is opened. */
export type ArrayFile = Map<string, () => Promise<StoredArray>>;

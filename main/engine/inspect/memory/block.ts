import { DTYPE_BYTES, decode } from '../../../../common/dtypes';
import type { Dtype } from '../../../../protocol/dtypes';
import type { Gathered, Span, Tensor } from './tensor';

/** A run of decoded elements. Its arrays are reused for the next. */
export class Block implements Gathered {
  readonly bytes: Uint8Array;
  readonly flags: Uint8Array;
  flagged = false;
  reason?: string;
  start = 0;
  values: Float64Array;
  /** Set when comparing: the reference's elements, and these less those. */
  against?: { block: Block; differences: Float64Array };
  private readonly room: Float64Array;

  constructor(
    readonly dtype: Dtype,
    capacity: number,
  ) {
    this.bytes = new Uint8Array(Math.ceil(capacity * DTYPE_BYTES[dtype]));
    this.flags = new Uint8Array(capacity);
    this.values = this.room = new Float64Array(capacity + 1);
  }

  fill(tensor: Tensor, span: Span): void {
    tensor.gather(span, this);
    this.start = span.start;
    const used = this.bytes.subarray(0, Math.ceil(span.count * DTYPE_BYTES[this.dtype]));
    this.values = decode(this.dtype, used, this.room).subarray(0, span.count);
  }
}

import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { firstWhere } from './column';
import { checksum, MINIMUM_BYTES, viewOf } from './format';

/** A page of a table lies in one or two blocks, and unpacking one takes a fraction of a millisecond. */
const BLOCK_BYTES = 2 ** 16;
/** Packing takes as long as indexing, so a trace pays for it only past this size. */
const PLAIN_BYTES = 2 ** 24;
const UNPACKED_BLOCKS = 16;

/** Whole records. `bytes` are deflated if the block starts past `PLAIN_BYTES`. */
interface Block {
  start: number;
  bytes: Uint8Array;
}

/** The fields of one record, by their offsets in it. It holds only until more records are appended. */
export class RecordView {
  constructor(
    private readonly view: DataView,
    private readonly at: number,
  ) {}

  get type(): number {
    return this.view.getUint8(this.at);
  }

  get size(): number {
    return this.u32(0) >>> 8;
  }

  u32(offset: number): number {
    return this.view.getUint32(this.at + offset, true);
  }

  /** A u64 as a number, which is exact below 2^53. */
  count(offset: number): number {
    return this.u32(offset) + this.u32(offset + 4) * 2 ** 32;
  }

  /** Undefined past the end. */
  u64(offset: number): bigint | undefined {
    return offset + 8 <= this.size ? this.view.getBigUint64(this.at + offset, true) : undefined;
  }

  copy(from: number, to = this.size): Uint8Array {
    // Making a view of the buffer takes longer than copying a few words.
    if (to - from > 64)
      return new Uint8Array(this.view.buffer, this.view.byteOffset + this.at + from, to - from).slice();
    const bytes = new Uint8Array(to - from);
    for (let at = 0; at < bytes.length; at++) bytes[at] = this.view.getUint8(this.at + from + at);
    return bytes;
  }
}

/** Cuts a stream of bytes into records, checks them, and keeps them in little memory. */
export class RecordStore {
  /** Bytes of whole, sound records. */
  length = 0;
  private readonly blocks: Block[] = [];
  private readonly unpacked = new Map<Block, DataView>();
  /** What follows the last block: whole records, and then part of one. */
  private open = new Uint8Array(BLOCK_BYTES);
  private openView = viewOf(this.open);
  private openStart = 0;
  private filled = 0;

  get receivedBytes(): number {
    return this.openStart + this.filled;
  }

  /** Offers each record that `chunk` completes. False at one that is damaged or refused; append no more then. */
  append(chunk: Uint8Array, accept: (record: RecordView, position: number) => boolean): boolean {
    for (let from = 0; from < chunk.length; ) {
      if (this.filled === this.open.length) this.makeRoom();
      const piece = chunk.subarray(from, from + this.open.length - this.filled);
      this.open.set(piece, this.filled);
      this.filled += piece.length;
      from += piece.length;
      for (let at = this.length - this.openStart; at + 8 <= this.filled; at = this.length - this.openStart) {
        const record = new RecordView(this.openView, at);
        const { type, size } = record;
        if (size % 8 !== 0 || size < (MINIMUM_BYTES[type] ?? 16)) return false;
        if (at + size > this.filled) break;
        if (checksum(this.openView, at, size) !== record.u32(4) || !accept(record, this.length)) return false;
        this.length += size;
      }
    }
    return true;
  }

  /** The record that was offered with this position. */
  at(position: number): RecordView {
    const { blocks, unpacked } = this;
    const after = (index: number) => (blocks[index]?.start ?? 0) > position;
    const block = position < this.openStart ? blocks[firstWhere(blocks.length, after) - 1] : undefined;
    if (!block) return new RecordView(this.openView, position - this.openStart);
    let view = unpacked.get(block);
    if (!view) {
      if (unpacked.size === UNPACKED_BLOCKS) unpacked.clear();
      view = viewOf(unpack(block));
      unpacked.set(block, view);
    }
    return new RecordView(view, position - block.start);
  }

  /** The records as they are now, even if more come while the pieces are used. */
  pieces(): Iterable<Uint8Array> {
    const [blocks, last] = [[...this.blocks], this.open.slice(0, this.length - this.openStart)];
    return (function* () {
      for (const block of blocks) yield unpack(block);
      yield last;
    })();
  }

  private makeRoom(): void {
    const whole = this.open.subarray(0, this.length - this.openStart);
    if (whole.length === 0) {
      const larger = new Uint8Array(2 * this.open.length);
      larger.set(this.open);
      this.open = larger;
      this.openView = viewOf(larger);
      return;
    }
    const start = this.openStart;
    // zlib's result is a view of a larger buffer, so it too is copied.
    const bytes = start < PLAIN_BYTES ? whole : deflateRawSync(whole, { level: constants.Z_BEST_SPEED });
    this.blocks.push({ start, bytes: new Uint8Array(bytes) });
    this.open.copyWithin(0, whole.length);
    this.filled -= whole.length;
    this.openStart = this.length;
  }
}

const unpack = ({ start, bytes }: Block) => (start < PLAIN_BYTES ? bytes : inflateRawSync(bytes));

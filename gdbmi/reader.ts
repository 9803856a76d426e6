import { isAscii } from 'node:buffer';
import { parseLine } from './parser';
import type { MiRecord } from './records';

/** Seven times the thread table of a full H100, and under the longest string that V8 can hold. */
export const MAX_RECORD_BYTES = 400 * 2 ** 20;

/** How many raw line breaks one record may hold. cuda-gdb 12.4 puts one in the reply to `-cuda-focus-query`. */
const MAX_JOINED_LINES = 4;
const NEWLINE = 10;

/** Turns bytes, split anywhere, into records. */
export class MiReader {
  private chunks: Uint8Array[] = [];
  private bytes = 0;
  private unfinished: string[] = [];

  constructor(
    private readonly onRecord: (record: MiRecord, line: string) => void,
    private readonly onOverflow: () => void = () => {},
    private readonly maxBytes = MAX_RECORD_BYTES,
  ) {}

  push(chunk: Uint8Array): void {
    const buffer = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength);
    let start = 0;
    for (let end = buffer.indexOf(NEWLINE); end >= 0; end = buffer.indexOf(NEWLINE, start)) {
      this.collect(buffer.subarray(start, end));
      this.finishLine();
      start = end + 1;
    }
    if (start < buffer.length) this.collect(buffer.subarray(start));
  }

  /** Hands over what is left when the stream ends, such as the last words of a crash. */
  end(): void {
    if (this.bytes > 0) this.finishLine();
    this.giveUpJoining();
  }

  private collect(piece: Uint8Array): void {
    const wasWithinLimit = this.bytes <= this.maxBytes;
    this.bytes += piece.length;
    if (this.bytes <= this.maxBytes) {
      this.chunks.push(piece);
    } else if (wasWithinLimit) {
      this.chunks = [];
      this.onOverflow();
    }
  }

  private finishLine(): void {
    const bytes = Buffer.concat(this.chunks);
    const line = bytes.toString(isAscii(bytes) ? 'latin1' : 'utf8');
    this.chunks = [];
    this.bytes = 0;
    this.accept(line.endsWith('\r') ? line.slice(0, -1) : line);
  }

  private accept(line: string): void {
    const record = parseLine(line);
    if (typeof record === 'object') {
      this.giveUpJoining();
      this.onRecord(record, line);
    } else if (this.unfinished.length > 0) {
      this.join(line);
    } else if (record === 'open-string') {
      this.unfinished.push(line);
    } else if (line !== '') {
      this.onRecord({ kind: 'raw', text: `${line}\n` }, line);
    }
  }

  private join(line: string): void {
    this.unfinished.push(line);
    const joined = this.unfinished.join('\n');
    const record = parseLine(joined);
    if (typeof record === 'object') {
      this.unfinished = [];
      this.onRecord(record, joined);
    } else if (record === 'malformed' || this.unfinished.length > MAX_JOINED_LINES) {
      this.giveUpJoining();
    }
  }

  private giveUpJoining(): void {
    for (const line of this.unfinished.splice(0)) this.onRecord({ kind: 'raw', text: `${line}\n` }, line);
  }
}

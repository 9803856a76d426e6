import type { HostTerminal } from '../hosts/host';

/** More than the terminal's scrollback can hold. A program is never slowed down to keep more. */
const KEPT_BYTES = 2 ** 20;

export class ProgramOutput {
  terminal: HostTerminal | undefined;
  length = 0;
  private chunks: Buffer[] = [];
  private kept = 0;

  append(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.length += chunk.length;
    this.kept += chunk.length;
    if (this.kept > 2 * KEPT_BYTES) this.compact();
  }

  read(wanted: number): { from: number; bytes: Uint8Array } {
    const tail = this.compact();
    const from = Math.max(wanted, this.length - tail.length);
    return { from, bytes: new Uint8Array(tail.subarray(from - (this.length - tail.length))) };
  }

  /** The last MiB, with the terminal's line ends undone. */
  text(): string {
    return new TextDecoder().decode(this.read(0).bytes).replace(/\r{1,2}\n/g, '\n');
  }

  private compact(): Buffer {
    const tail = Buffer.concat(this.chunks).subarray(-KEPT_BYTES);
    this.chunks = [tail];
    this.kept = tail.length;
    return tail;
  }
}

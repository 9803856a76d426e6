export interface Frame {
  channel: string;
  status: number;
  payload: Buffer;
}

/** Well above the largest frame that the far side sends. Only a command that is not our shell gets here. */
const MAX_FRAME_BYTES = 2 ** 26;

/** Cuts the far side's output into frames: any bytes, then `MARK CHANNEL STATUS\n`. */
export class FrameReader {
  private payload: Buffer[] = [];
  private payloadBytes = 0;
  /** Bytes that may be the start of a trailer. */
  private undecided: Buffer = Buffer.alloc(0);

  constructor(private readonly mark: string) {}

  /** What has come since the last frame. */
  get rest(): string {
    return Buffer.concat([...this.payload.slice(-4), this.undecided]).toString();
  }

  get overflowed(): boolean {
    return this.payloadBytes + this.undecided.length > MAX_FRAME_BYTES;
  }

  push(chunk: Buffer): Frame[] {
    const frames: Frame[] = [];
    let bytes = Buffer.concat([this.undecided, chunk]);
    for (;;) {
      const at = bytes.indexOf(this.mark);
      const end = at < 0 ? -1 : bytes.indexOf('\n', at);
      const decided = at < 0 ? Math.max(0, bytes.length - this.mark.length) : at;
      this.payload.push(bytes.subarray(0, decided));
      this.payloadBytes += decided;
      if (end < 0) {
        this.undecided = bytes.subarray(decided);
        return frames;
      }
      const [, channel = '', status] = bytes.toString('latin1', at, end).split(' ');
      frames.push({ channel, status: Number(status), payload: Buffer.concat(this.payload) });
      this.payload = [];
      this.payloadBytes = 0;
      bytes = bytes.subarray(end + 1);
    }
  }
}

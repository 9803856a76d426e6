import type { Dim3 } from '../../../protocol/coordinates';
import { encodeRecord, RECORD, UNKNOWN } from './format';

export interface WrittenCall {
  name: string;
  /** A role and parameters, as in tracer/functions.c. */
  signature: string;
  startNs: number;
  endNs?: number;
  result: number;
  thread?: number;
  launch?: { number?: number; kernel?: string; grid?: Dim3; block?: Dim3; device?: number; stream?: bigint };
}

/** Writes records as the tracer would, for what is learnt without it. */
export class RecordWriter {
  private readonly ids = new Map<string, number>();
  private calls = 0;

  constructor(private readonly emit: (record: Uint8Array) => void) {
    this.text('');
  }

  call({ name, signature, startNs, endNs = startNs, result, thread = 0, launch }: WrittenCall): void {
    const described = this.define(`function ${name} ${signature}`, RECORD.function, () => [
      this.text(name),
      this.text(signature),
      0,
    ]);
    const head = [thread, 0, BigInt(startNs), described, launch?.number ?? UNKNOWN];
    if (launch) {
      const { kernel, grid = [0, 0, 0], block = [0, 0, 0], device = UNKNOWN, stream = 0n } = launch;
      const id = kernel ? this.define(`kernel ${kernel}`, RECORD.kernel, () => [this.text(kernel), 0]) : 0;
      this.emit(encodeRecord(RECORD.launch, [...head, id, ...grid, ...block, 0, device, 0, stream]));
    } else {
      this.emit(encodeRecord(RECORD.call, head));
    }
    this.emit(encodeRecord(RECORD.return, [this.calls++, result, BigInt(endNs)]));
  }

  private text(text: string): number {
    const bytes = Buffer.from(text).subarray(0, 2 ** 16);
    return this.define(`text ${text}`, RECORD.text, () => [bytes.length], bytes);
  }

  private define(key: string, type: number, fields: () => number[], tail?: Uint8Array): number {
    let id = this.ids.get(key);
    if (id === undefined) {
      id = this.ids.size + 1;
      this.ids.set(key, id);
      this.emit(encodeRecord(type, [id, ...fields()], tail));
    }
    return id;
  }
}

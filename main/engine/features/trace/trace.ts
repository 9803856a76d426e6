import type { Dim3 } from '../../../../protocol/coordinates';
import { AllocationLog } from './allocations';
import { Column } from './column';
import { checksum, hex, LAUNCH_FLAG, MAX_RECORD_BYTES, RECORD, readCount, UNKNOWN, viewOf } from './format';
import type { Notes } from './notes';

/** A driver function as the tracer describes it; see tracer/functions.c. */
export interface DriverFunction {
  /** Without version and per-thread suffixes. */
  name: string;
  role: string;
  /** A capital `type` marks an output. */
  parameters: { name: string; type: string }[];
  perThread: boolean;
}

export interface KernelLimits {
  maxThreads: number;
  registers: number;
  staticShared: number;
  maxDynamicShared: number;
}

export interface Kernel {
  symbol: string;
  parameterSizes: number[];
  limits?: KernelLimits;
}

export interface LaunchRecord {
  number: number;
  kernel: number;
  grid: Dim3;
  block: Dim3;
  shared: number;
  device: number;
  captured: boolean;
  graph: boolean;
  parameters: Uint8Array;
}

export interface ReturnAddress {
  module: string;
  offset: number;
}

/** Work that CUPTI timed on the GPU. */
export interface Activity {
  name: string;
  kernel: boolean;
  startNs: number;
  endNs: number;
  device: number;
  stream: number;
  correlation: number;
}

export const PENDING = -1;
const PER_THREAD_STREAM = 2;
const UNNAMED: DriverFunction = { name: '?', role: 'quiet', parameters: [], perThread: false };
const CALL_BYTES = 32;
const LAUNCH_BYTES = 80;
const RETURN_BYTES = 24;

const MINIMUM_BYTES: Record<number, number> = {
  [RECORD.function]: 24,
  [RECORD.kernel]: 24,
  [RECORD.call]: CALL_BYTES,
  [RECORD.launch]: LAUNCH_BYTES,
  [RECORD.return]: RETURN_BYTES,
  [RECORD.limits]: 32,
  [RECORD.memory]: 32,
  [RECORD.activity]: 48,
};

let nextId = 1;

/** The records of one run, kept as bytes, with an index of its calls. It only ever grows. */
export class Trace {
  readonly id = nextId++;
  revision = 0;
  /** Where the records stopped making sense, if they did. */
  damagedAt: number | undefined;
  droppedCalls = 0;
  droppedEssentials = 0;
  endNs = 0;
  /** By call. `launchKernel` is 0 for other calls, and one more than the kernel's id for a launch. */
  readonly start = new Column(Float64Array);
  readonly end = new Column(Float64Array);
  readonly result = new Column(Int32Array);
  readonly thread = new Column(Uint32Array);
  readonly site = new Column(Uint32Array);
  readonly functionId = new Column(Uint32Array);
  readonly launchKernel = new Column(Uint32Array);
  /** A position in `streams`; 0 for a call that puts no work into one. */
  readonly stream = new Column(Uint32Array);
  readonly streams = [''];
  readonly launches = new Column(Uint32Array);
  readonly failures = new Column(Uint32Array);
  /** Calls at which the tracer has stopped the program, and that nobody has dealt with yet. */
  readonly pauses: { call: number; after: boolean }[] = [];
  readonly sites = new Map<number, ReturnAddress[]>();
  readonly kernels = new Map<number, Kernel>();
  readonly functions = new Map<number, DriverFunction>();
  readonly allocations = new AllocationLog(this);
  readonly deviceMemory = new Map<number, { freeBytes: number; totalBytes: number; atNs: number }>();
  readonly activities: Activity[] = [];
  readonly callOfCorrelation = new Map<number, number>();
  readonly tracerWarnings = new Set<string>();
  private readonly texts = new Map<number, string>();
  private readonly streamIds = new Map<number, number>();
  private readonly latestOfThread = new Map<number, number>();
  private readonly callAt = new Column(Uint32Array);
  private readonly returnAt = new Column(Uint32Array);
  private bytes = new Uint8Array();
  private view = viewOf(this.bytes);
  private received = 0;
  private parsed = 0;

  constructor(readonly notes: Notes) {}

  get calls(): number {
    return this.start.length;
  }

  /** The whole records so far. */
  get records(): Uint8Array {
    return this.bytes.subarray(0, this.parsed);
  }

  get receivedBytes(): number {
    return this.received;
  }

  /** The path of the program that ran. */
  get program(): string {
    return this.text(1);
  }

  /** Makes room for records of this size in all. Room takes memory only as it fills, so it is made generously. */
  reserve(size: number): void {
    if (size <= this.bytes.length) return;
    const grown = new Uint8Array(Math.max(size, Math.min(8 * size, MAX_RECORD_BYTES)));
    grown.set(this.bytes.subarray(0, this.received));
    this.bytes = grown;
    this.view = viewOf(grown);
  }

  /** Takes the next bytes of the records, split anywhere. All that follows damage is ignored. */
  append(chunk: Uint8Array): void {
    if (this.damagedAt !== undefined) return;
    this.reserve(this.received + chunk.length);
    this.bytes.set(chunk, this.received);
    this.received += chunk.length;
    this.revision++;
    while (this.parsed + 8 <= this.received) {
      const at = this.parsed;
      const type = this.view.getUint8(at);
      const size = this.sizeAt(at);
      const plausible = size % 8 === 0 && size >= (MINIMUM_BYTES[type] ?? 16);
      if (plausible && at + size > this.received) return;
      if (!plausible || checksum(this.view, at, size) !== this.u32(at + 4) || !this.take(type, at, size)) {
        this.damagedAt = at;
        return;
      }
      this.parsed += size;
    }
  }

  text(id: number): string {
    return this.texts.get(id) ?? '';
  }

  functionOf(call: number): DriverFunction {
    return this.functions.get(this.functionId.at(call)) ?? UNNAMED;
  }

  /** A parameter by position or name; past the parameters, what the tracer added. Undefined for an unwritten output. */
  word(call: number, parameter: number | string): bigint | undefined {
    const { parameters } = this.functionOf(call);
    const position = typeof parameter === 'number' ? parameter : parameters.findIndex(({ name }) => name === parameter);
    const isOutput = ({ type }: { type: string }) => type < 'a';
    const described = parameters[position];
    if (position < 0) return undefined;
    if (described && !isOutput(described)) return this.wordOf(this.callAt.at(call), CALL_BYTES, position);
    if (this.result.at(call) !== 0) return undefined;
    const earlier = parameters.slice(0, position).filter(isOutput).length + Math.max(0, position - parameters.length);
    return this.wordOf(this.returnAt.at(call), RETURN_BYTES, earlier);
  }

  launchOf(call: number): LaunchRecord | undefined {
    if (this.launchKernel.at(call) === 0) return undefined;
    const at = this.callAt.at(call);
    const triple = (from: number): Dim3 => [this.u32(from), this.u32(from + 4), this.u32(from + 8)];
    const flags = this.u32(at + 68);
    return {
      number: this.u32(at + 28),
      kernel: this.u32(at + 32),
      grid: triple(at + 36),
      block: triple(at + 48),
      shared: this.u32(at + 60),
      device: this.u32(at + 64),
      captured: (flags & LAUNCH_FLAG.captured) !== 0,
      graph: (flags & LAUNCH_FLAG.graph) !== 0,
      parameters: this.bytes.subarray(at + LAUNCH_BYTES, at + this.sizeAt(at)),
    };
  }

  private u32(at: number): number {
    return this.view.getUint32(at, true);
  }

  private sizeAt(at: number): number {
    return this.u32(at) >>> 8;
  }

  private wordOf(record: number, skipped: number, position: number): bigint | undefined {
    const offset = skipped + 8 * position;
    return offset + 8 <= this.sizeAt(record) ? this.view.getBigUint64(record + offset, true) : undefined;
  }

  /** False if the record contradicts itself or those before it. A type from a later version is skipped. */
  private take(type: number, at: number, size: number): boolean {
    const [first, second] = [this.u32(at + 8), this.u32(at + 12)];
    switch (type) {
      case RECORD.call:
      case RECORD.launch:
        return this.takeCall(at, type === RECORD.launch);
      case RECORD.return:
        return this.takeReturn(at, first, second);
      case RECORD.text:
        if (16 + second > size) return false;
        this.texts.set(first, Buffer.from(this.bytes.subarray(at + 16, at + 16 + second)).toString());
        break;
      case RECORD.function: {
        const [role = '', ...words] = this.text(this.u32(at + 16)).split(' ', 32);
        const parameters = words.map((word) => ({ name: word.slice(0, -2), type: word.slice(-1) }));
        this.functions.set(first, { name: this.text(second), role, parameters, perThread: this.u32(at + 20) !== 0 });
        break;
      }
      case RECORD.site:
        if (16 + 8 * second > size) return false;
        this.sites.set(
          first,
          Array.from({ length: second }, (_, frame) => ({
            module: this.text(this.u32(at + 16 + 8 * frame)),
            offset: this.u32(at + 20 + 8 * frame),
          })),
        );
        break;
      case RECORD.kernel: {
        const length = this.u32(at + 16);
        if (20 + 4 * length > size) return false;
        const parameterSizes = Array.from({ length }, (_, parameter) => this.u32(at + 20 + 4 * parameter));
        this.kernels.set(first, { symbol: this.text(second), parameterSizes });
        break;
      }
      case RECORD.limits: {
        const kernel = this.kernels.get(first);
        if (!kernel) return false;
        const [registers, staticShared, maxDynamicShared] = [this.u32(at + 16), this.u32(at + 20), this.u32(at + 24)];
        kernel.limits = { maxThreads: second, registers, staticShared, maxDynamicShared };
        break;
      }
      case RECORD.memory: {
        const [freeBytes, totalBytes] = [readCount(this.view, at + 16), readCount(this.view, at + 24)];
        this.deviceMemory.set(first, { freeBytes, totalBytes, atNs: this.endNs });
        break;
      }
      case RECORD.pause:
        if (first >= this.calls) return false;
        this.pauses.push({ call: first, after: second !== 0 });
        break;
      case RECORD.correlation: {
        const call = this.latestOfThread.get(first);
        if (call !== undefined && this.result.at(call) === PENDING) this.callOfCorrelation.set(second, call);
        break;
      }
      case RECORD.activity:
        this.takeActivity(at, first, second);
        break;
      case RECORD.warning:
        this.tracerWarnings.add(this.text(first));
        break;
    }
    return true;
  }

  private takeCall(at: number, isLaunch: boolean): boolean {
    const call = this.calls;
    const startNs = readCount(this.view, at + 16);
    const described = this.functions.get(this.u32(at + 24));
    const kernel = isLaunch ? this.u32(at + 32) : 0;
    if (!described || (kernel !== 0 && !this.kernels.has(kernel)) || kernel === UNKNOWN) return false;
    this.callAt.push(at);
    this.returnAt.push(0);
    this.thread.push(this.u32(at + 8));
    this.site.push(this.u32(at + 12));
    this.start.push(startNs);
    this.end.push(startNs);
    this.result.push(PENDING);
    this.functionId.push(this.u32(at + 24));
    this.launchKernel.push(isLaunch ? kernel + 1 : 0);
    this.latestOfThread.set(this.u32(at + 8), call);
    this.endNs = Math.max(this.endNs, startNs);
    if (isLaunch) this.launches.push(call);
    if (isLaunch) this.stream.push(this.streamId(readCount(this.view, at + 72), described));
    else if (described.role === 'copy')
      this.stream.push(this.streamId(Number(this.word(call, 'stream') ?? 0), described));
    else this.stream.push(0);
    return true;
  }

  private takeReturn(at: number, call: number, result: number): boolean {
    if (call >= this.calls || this.result.at(call) !== PENDING || result >= 2 ** 31) return false;
    const endNs = Math.max(readCount(this.view, at + 16), this.start.at(call));
    this.returnAt.set(call, at);
    this.result.set(call, result);
    this.end.set(call, endNs);
    this.endNs = Math.max(this.endNs, endNs);
    if (result !== 0) this.failures.push(call);
    else if (this.launchKernel.at(call) === 0) this.allocations.take(call);
    return true;
  }

  private takeActivity(at: number, name: number, correlation: number): void {
    const startNs = readCount(this.view, at + 16);
    const endNs = Math.max(startNs, readCount(this.view, at + 24));
    const [device, stream, kernel] = [this.u32(at + 32), this.u32(at + 36), this.u32(at + 40) !== 0];
    this.activities.push({ name: this.text(name), kernel, startNs, endNs, device, stream, correlation });
    this.endNs = Math.max(this.endNs, endNs);
  }

  /** The handles 0 and 1 both name the legacy default stream, but in a per-thread variant 0 is the thread's own. */
  private streamId(given: number, described: DriverFunction): number {
    const handle = given === 0 ? (described.perThread ? PER_THREAD_STREAM : 1) : given;
    let id = this.streamIds.get(handle);
    if (id === undefined) {
      id = this.streams.push(handle === 1 ? 'default' : handle === PER_THREAD_STREAM ? 'per-thread' : hex(handle)) - 1;
      this.streamIds.set(handle, id);
    }
    return id;
  }
}

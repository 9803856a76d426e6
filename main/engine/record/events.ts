import type { Dim3 } from '../../../protocol/coordinates';
import { MAX_RECORD_BYTES } from './format';
import type { Trace } from './trace';
import { RecordWriter, type WrittenCall } from './writer';

/** Names hold parentheses and angle brackets, so the match is anchored at the end. */
const LAUNCH = /^\[Launch of CUDA Kernel (\d+) \((.*)<<<\(([\d,]+)\),\(([\d,]+)\)>>>\) on Device (\d+)/s;
const DRIVER_LOG = /^(?:warning: )?Cuda Driver (?:error|warning) detected: (.*)/is;
const RETURNING = /^Returning (\d+) \(\w+\) from (\w+)/;
/** 13.x says "cudaLaunchKernel returned NAME(CUresult=1)", and 12.x "cudaLaunchKernel returned (0x1)". */
const API_FAILURE = /^(?:warning: )?Cuda (?:\w+ )?API error detected: ((\w+) returned \w*\((?:CUresult=)?(\w+)\).*)/is;

const MAX_MESSAGES = 5000;

const plainName = (symbol: string) => symbol.replace(/(_v\d+)?(_pt(sz|ds))?$/, '');
const isLaunch = (name: string) => /^cu(da)?Launch(Cooperative)?Kernel/.test(name);

function parseDim3(text = ''): Dim3 {
  const [x = 1, y = 1, z = 1] = text.split(',').map(Number);
  return [x, y, z];
}

/** Puts what cuda-gdb prints about launches and failed calls into a trace. Without the tracer, that is all there is. */
export class DebuggerEvents {
  private writer: RecordWriter | undefined;
  private began: number | undefined;
  private reason: string[] = [];
  private unplaced: { text: string; result?: number }[] = [];
  /** cuda-gdb tells of one failure up to three times. */
  private lastFailure: { name: string; result: number } | undefined;

  constructor(private readonly trace: Trace) {}

  /** Whether the line was about a launch or a call. */
  hear(line: string): boolean {
    const launch = LAUNCH.exec(line);
    const logged = DRIVER_LOG.exec(line)?.[1]?.trim();
    const returned = RETURNING.exec(logged ?? '');
    const failure = API_FAILURE.exec(line.trim());
    if (launch) {
      const [, number, kernel, grid, block, device] = launch;
      const shape = { grid: parseDim3(grid), block: parseDim3(block), device: Number(device) };
      this.lastFailure = undefined;
      this.placeMessages();
      this.write('launch', 0, 'launch', { number: Number(number), kernel, ...shape });
    } else if (returned) {
      const [name, result] = [plainName(returned[2] ?? ''), Number(returned[1])];
      const reasons = this.trace.notes.reasons.get(`${name} ${result}`) ?? [];
      if (reasons.length < MAX_MESSAGES) reasons.push(this.reason.join(' '));
      this.reason = [];
      this.trace.notes.reasons.set(`${name} ${result}`, reasons);
      this.fail(name, result, 'quiet');
    } else if (logged) {
      if (this.reason.length < MAX_MESSAGES) this.reason.push(logged);
    } else if (failure) {
      const [, text = '', name = '', result] = failure;
      if (this.trace.notes.origin === 'events') this.fail(plainName(name), Number(result), 'other');
      else if (name.startsWith('cuda') && this.unplaced.length < MAX_MESSAGES)
        this.unplaced.push({ text, result: Number(result) });
    } else return false;
    this.trace.revision++;
    return true;
  }

  /** Once the trace is up to date, adds what no call of it accounts for. */
  placeMessages(): void {
    const { trace } = this;
    const { messages } = trace.notes;
    const waiting = [...this.unplaced.splice(0), ...this.reason.splice(0).map((text) => ({ text, result: undefined }))];
    if (waiting.length === 0) return;
    const results = new Set(trace.failures.toArray().map((call) => trace.result.at(call)));
    for (const { text, result } of waiting) {
      const told = (result !== undefined && results.has(result)) || messages.at(-1)?.text === text;
      if (!told && messages.length < MAX_MESSAGES) messages.push({ after: trace.calls, text });
    }
    trace.revision++;
  }

  private fail(name: string, result: number, role: string): void {
    const last = this.lastFailure;
    const retold = last?.result === result && (last.name === name || (isLaunch(last.name) && isLaunch(name)));
    if (!Number.isInteger(result) || (retold && role !== 'quiet')) return;
    this.lastFailure = role === 'quiet' && !isLaunch(name) ? undefined : { name, result };
    this.write(name, result, role, isLaunch(name) ? {} : undefined);
  }

  private write(name: string, result: number, signature: string, launch: WrittenCall['launch']): void {
    const { trace } = this;
    if (trace.notes.origin !== 'events') return;
    this.writer ??= new RecordWriter((record) => trace.append(record));
    this.began ??= performance.now();
    const startNs = Math.round((performance.now() - this.began) * 1e6);
    if (trace.records.receivedBytes >= MAX_RECORD_BYTES) trace.droppedCalls++;
    else this.writer.call({ name, signature, startNs, result, launch });
  }
}

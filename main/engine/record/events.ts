import type { CudaMessage } from '../backends/cuda-gdb/messages';
import { MAX_RECORD_BYTES } from './format';
import type { Trace } from './trace';
import { RecordWriter, type WrittenCall } from './writer';

const MAX_MESSAGES = 5000;

const plainName = (symbol: string) => symbol.replace(/(_v\d+)?(_pt(sz|ds))?$/, '');
const isLaunch = (name: string) => /^cu(da)?Launch(Cooperative)?Kernel/.test(name);

/** Puts what cuda-gdb prints about launches and failed calls into a trace. Without the tracer, that is all there is. */
export class DebuggerEvents {
  private writer: RecordWriter | undefined;
  private began: number | undefined;
  private reason: string[] = [];
  private unplaced: { text: string; result?: number }[] = [];
  /** cuda-gdb tells of one failure up to three times. */
  private lastFailure: { name: string; result: number } | undefined;

  constructor(private readonly trace: Trace) {}

  hear(message: CudaMessage): void {
    if (message.kind === 'launch') {
      this.lastFailure = undefined;
      this.placeMessages();
      this.write('launch', 0, 'launch', message);
    } else if (message.kind === 'driver-failure') {
      const [name, result] = [plainName(message.call), message.code];
      const reasons = this.trace.notes.reasons.get(`${name} ${result}`) ?? [];
      if (reasons.length < MAX_MESSAGES) reasons.push(this.reason.join(' '));
      this.reason = [];
      this.trace.notes.reasons.set(`${name} ${result}`, reasons);
      this.fail(name, result, 'quiet');
    } else if (message.kind === 'driver-log') {
      if (this.reason.length < MAX_MESSAGES) this.reason.push(message.text);
    } else if (message.kind === 'failed-call') {
      const { text, call, code } = message;
      if (this.trace.notes.origin === 'events') this.fail(plainName(call), code, 'other');
      else if (call.startsWith('cuda') && this.unplaced.length < MAX_MESSAGES)
        this.unplaced.push({ text, result: code });
    } else return;
    this.trace.revision++;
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
    if (retold && role !== 'quiet') return;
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

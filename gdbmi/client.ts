import { MiReader } from './reader';
import { type MiAsyncRecord, type MiRecord, type MiStreamRecord, type MiTuple, text } from './records';

export interface MiReply {
  class: string;
  fields: MiTuple;
  /** The console text that came while this command was the oldest one unanswered. */
  output: string;
}

/** cuda-gdb answered `^error`. The message is its own. */
export class MiError extends Error {
  constructor(
    message: string,
    readonly command: string,
  ) {
    super(message);
  }
}

export interface MiClientOptions {
  write(line: string): void;
  /** Everything but replies. `during` is the command that cuda-gdb is working on. */
  onRecord(record: MiAsyncRecord | MiStreamRecord, during: string | undefined): void;
  /** Every line, for a log. */
  onTraffic?(direction: 'sent' | 'received', line: string): void;
}

interface Pending {
  command: string;
  output: string;
  resolve(reply: MiReply): void;
  reject(error: Error): void;
}

const MAX_OUTPUT_CHARS = 64 * 2 ** 20;

/** Sends commands and matches replies by token, over any byte stream. Commands may be pipelined. */
export class MiClient {
  private readonly pending = new Map<number, Pending>();
  private readonly reader: MiReader;
  private nextToken = 1;
  private closedBy: Error | undefined;

  constructor(private readonly options: MiClientOptions) {
    this.reader = new MiReader(
      (record, line) => this.dispatch(record, line),
      () => this.failOldest('The reply is too large to read.'),
    );
  }

  /** The command that cuda-gdb is working on. */
  get waitingFor(): string | undefined {
    return this.oldest()?.command;
  }

  send(command: string): Promise<MiReply> {
    if (this.closedBy) return Promise.reject(this.closedBy);
    if (/[\n\r\0]/.test(command)) return Promise.reject(new MiError('A command must be one line.', command));
    const token = this.nextToken++;
    return new Promise((resolve, reject) => {
      this.pending.set(token, { command, output: '', resolve, reject });
      this.options.onTraffic?.('sent', `${token}${command}`);
      this.options.write(`${token}${command}\n`);
    });
  }

  receive(chunk: Uint8Array): void {
    this.reader.push(chunk);
  }

  /** Reads what is left of the stream. */
  flush(): void {
    this.reader.end();
  }

  /** Fails every command, now and later. */
  close(reason: Error): void {
    this.closedBy ??= reason;
    for (const pending of this.pending.values()) pending.reject(reason);
    this.pending.clear();
  }

  private oldest(): Pending | undefined {
    return this.pending.values().next().value;
  }

  private failOldest(message: string): void {
    const [token, pending] = this.pending.entries().next().value ?? [];
    if (token === undefined || !pending) return;
    this.pending.delete(token);
    pending.reject(new MiError(message, pending.command));
  }

  private dispatch(record: MiRecord, line: string): void {
    if (record.kind === 'prompt') return;
    this.options.onTraffic?.('received', line);
    if (record.kind === 'raw' && this.dispatchDamagedReply(line)) return;
    if (record.kind !== 'result') {
      const oldest = this.oldest();
      if (oldest && record.kind === 'console' && oldest.output.length < MAX_OUTPUT_CHARS) oldest.output += record.text;
      this.options.onRecord(record, oldest?.command);
      return;
    }
    const message = text(record.fields, 'msg') ?? 'cuda-gdb gave no reason.';
    const pending = this.take(record.token);
    if (pending && record.class === 'error') pending.reject(new MiError(message, pending.command));
    else if (pending) pending.resolve({ class: record.class, fields: record.fields, output: pending.output });
    // A command that answered ^running can still fail, under the same token.
    else if (record.class === 'error')
      this.options.onRecord({ kind: 'exec', class: 'error', fields: record.fields }, undefined);
  }

  /** A reply that cannot be parsed, or that follows text without a line break, must still end its command. */
  private dispatchDamagedReply(line: string): boolean {
    const mark = /\^(done|running|connected|error|exit)(,|$)/.exec(line);
    if (!mark) return false;
    const before = line.slice(0, mark.index);
    const token = [...this.pending.keys()].find((candidate) => before.endsWith(String(candidate)));
    const pending = this.take(token);
    pending?.reject(new MiError('cuda-gdb sent a reply that cannot be read.', pending.command));
    return pending !== undefined;
  }

  private take(token: number | undefined): Pending | undefined {
    if (token === undefined) return undefined;
    const pending = this.pending.get(token);
    this.pending.delete(token);
    return pending;
  }
}

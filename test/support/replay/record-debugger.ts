import { StringDecoder } from 'node:string_decoder';
import { beginsStop, createdName, dumpedFile, Position, renameVariable, VARIABLE_MARK } from './position';

function onLines(listener) {
  const decoder = new StringDecoder('utf8');
  let rest = '';
  return (chunk) => {
    const lines = decoder.write(Buffer.from(chunk)).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) listener(line);
  };
}

/**
 * Cuts a conversation into exchanges: `{stop, thread, frame, settings, phase, command, events}`. An event is
 * `{line}`, `{reply}`, `{stderr}`, `{terminal}` or `{exit}`. What a running program causes belongs to the command that set it
 * running, or to the interrupt or the input that came since, never to a query that happened to be under way.
 */
export class DebuggerRecorder {
  readonly exchanges = [];
  readonly position = new Position();
  readonly pending = new Map();
  readonly sent = onLines((line) => this.onCommand(line));
  readonly received = onLines((line) => this.onLine(this.recorder.scrubber.hide(line)));
  private cause;
  private running = false;

  constructor(private readonly recorder) {
    this.begin('start');
  }

  /** Something other than a command, on which what follows depends. */
  begin(command) {
    this.cause = { ...this.position.place, phase: this.recorder.phase, command, events: [] };
    this.exchanges.push(this.cause);
  }

  fromProgram(event) {
    this.cause.events.push(event);
  }

  fromDebugger(event) {
    (this.oldest?.exchange ?? this.cause).events.push(event);
  }

  private get oldest() {
    return this.pending.values().next().value;
  }

  private onCommand(line) {
    const [, token, command] = /^(\d*)(.*)$/s.exec(this.recorder.scrubber.hide(line));
    const exchange = { ...this.position.place, phase: this.recorder.phase, command, events: [] };
    this.exchanges.push(exchange);
    this.pending.set(token, { command, exchange });
    if (beginsStop(command)) this.recorder.clock++;
    if (/^-(exec-interrupt|gdb-exit)\b/.test(command)) this.cause = exchange;
  }

  private onLine(line) {
    if (line.startsWith('(gdb)')) return;
    const [, token, reply] = /^(\d+)(\^.*)$/s.exec(line) ?? [];
    if (this.pending.has(token)) return this.onReply(token, reply);
    if (reply) return this.fromProgram({ reply });
    if (line.startsWith('*running,thread-id="all"')) this.setRunning(this.oldest?.exchange);
    const printed = line.startsWith('~') && this.oldest?.command.startsWith('-interpreter-exec');
    if (this.running && !printed) this.fromProgram({ line });
    else this.fromDebugger({ line });
    if (line.startsWith('*stopped')) this.running = false;
    this.position.heard(line);
  }

  private setRunning(exchange) {
    if (!this.running && exchange) this.cause = exchange;
    this.running = true;
  }

  private onReply(token, reply) {
    const { command, exchange } = this.pending.get(token);
    this.pending.delete(token);
    const { key, variable = createdName(reply) } = this.position.describe(command);
    Object.assign(exchange, this.position.place, { command: key });
    const named = command.startsWith('-var-') && variable;
    exchange.events.push({ reply: named ? renameVariable(reply, variable, VARIABLE_MARK) : reply });
    if (reply.startsWith('^running')) this.setRunning(exchange);
    const file = dumpedFile(command);
    if (file) {
      exchange.file = [];
      this.recorder.dumped.set(file, exchange.file);
    }
    this.position.answered(command, reply);
    this.recorder.lastActive = Date.now();
  }
}

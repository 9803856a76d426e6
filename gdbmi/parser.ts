import { decodeEscapes } from './quote';
import type { MiRecord, MiTuple, MiValue } from './records';
import { RowReader } from './rows';

const QUOTE = 34;
const COMMA = 44;
const EQUALS = 61;
const OPEN_LIST = 91;
const CLOSE_LIST = 93;
const OPEN_TUPLE = 123;
const CLOSE_TUPLE = 125;
const END_OF_LINE = -1;

/** Real records nest about six deep; the cap keeps rubbish from overflowing the stack. */
const MAX_DEPTH = 200;

/** A list this long is a table, and worth a pattern of its own. */
const TABLE_ROWS = 16;

const MALFORMED = Symbol('malformed');
const OPEN_STRING = Symbol('open string');

const STREAMS: Record<string, 'console' | 'target' | 'log'> = { '~': 'console', '@': 'target', '&': 'log' };
const MARKS = { '^': 'result', '*': 'exec', '+': 'status', '=': 'notify' } as const;
const HEAD = /^(\d{0,15})([\^*+=])([a-zA-Z][\w-]*)(?=,|$)/;

const isKeyChar = (code: number) =>
  (code >= 97 && code <= 122) || (code >= 65 && code <= 90) || (code >= 48 && code <= 57) || code === 95 || code === 45;

class Scanner {
  /** Remembered so that the line is searched for backslashes once, not once per string. */
  private nextBackslash = -1;

  constructor(
    private readonly line: string,
    public at: number,
  ) {}

  string(): string {
    const { line } = this;
    const start = this.at + 1;
    let end = line.indexOf('"', start);
    let escaped = false;
    for (let from = start; ; ) {
      if (end < 0) throw OPEN_STRING;
      if (this.nextBackslash < from) {
        const found = line.indexOf('\\', from);
        this.nextBackslash = found < 0 ? line.length : found;
      }
      if (this.nextBackslash > end) break;
      escaped = true;
      from = this.nextBackslash + 2;
      if (from > end) end = line.indexOf('"', from);
    }
    this.at = end + 1;
    const body = line.slice(start, end);
    return escaped ? decodeEscapes(body) : body;
  }

  /** Reads up to and including `close`. */
  fields(close: number, depth: number): MiTuple {
    const { line } = this;
    const fields: MiTuple = {};
    let repeated: Set<string> | undefined;
    for (;;) {
      const key = this.key();
      const value = this.value(depth);
      const earlier = Object.hasOwn(fields, key) ? fields[key] : undefined;
      if (earlier === undefined) {
        fields[key] = value;
      } else if (repeated?.has(key) && Array.isArray(earlier)) {
        earlier.push(value);
      } else {
        fields[key] = [earlier, value];
        repeated = (repeated ?? new Set()).add(key);
      }
      const next = this.at < line.length ? line.charCodeAt(this.at) : END_OF_LINE;
      this.at++;
      if (next === close) return fields;
      if (next !== COMMA) throw MALFORMED;
    }
  }

  /** Empty where a value has no name. */
  private key(): string {
    let end = this.at;
    while (isKeyChar(this.line.charCodeAt(end))) end++;
    if (end === this.at) return '';
    const key = this.line.slice(this.at, end);
    if (this.line.charCodeAt(end) !== EQUALS || key === '__proto__') throw MALFORMED;
    this.at = end + 1;
    return key;
  }

  private value(depth: number): MiValue {
    const code = this.line.charCodeAt(this.at);
    if (code === QUOTE) return this.string();
    if (depth >= MAX_DEPTH) throw MALFORMED;
    const first = this.line.charCodeAt(++this.at);
    if (code === OPEN_LIST) return this.items(CLOSE_LIST, depth + 1);
    if (code !== OPEN_TUPLE) throw MALFORMED;
    // script={"a","b"} is a list in braces.
    if (first === QUOTE) return this.items(CLOSE_TUPLE, depth + 1);
    if (first !== CLOSE_TUPLE) return this.fields(CLOSE_TUPLE, depth + 1);
    this.at++;
    return {};
  }

  private items(close: number, depth: number): MiValue[] {
    const items: MiValue[] = [];
    if (this.line.charCodeAt(this.at) === close) {
      this.at++;
      return items;
    }
    let rows: RowReader | undefined;
    for (;;) {
      const row = rows?.read(this.line, this.at);
      if (rows && row) {
        items.push(row);
        this.at = rows.end;
      } else {
        const name = this.key();
        const item = this.value(depth);
        if (items.push(item) === TABLE_ROWS) rows = RowReader.like(name, item);
      }
      const next = this.line.charCodeAt(this.at++);
      if (next === close) return items;
      if (next !== COMMA) throw MALFORMED;
    }
  }
}

function scan(line: string): MiRecord {
  const stream = STREAMS[line.charAt(0)];
  if (stream && line.charCodeAt(1) === QUOTE) {
    const scanner = new Scanner(line, 1);
    const text = scanner.string();
    if (scanner.at !== line.length) throw MALFORMED;
    return { kind: stream, text };
  }
  if (line === '(gdb) ' || line === '(gdb)') return { kind: 'prompt' };
  const [head, token, mark, name] = HEAD.exec(line) ?? [];
  if (!head || !name) throw MALFORMED;
  const fields = head.length === line.length ? {} : new Scanner(line, head.length + 1).fields(END_OF_LINE, 0);
  return { kind: MARKS[mark as keyof typeof MARKS], ...(token && { token: Number(token) }), class: name, fields };
}

/** Parses one line, without its line break. Never throws: the result says why a line is not a record. */
export function parseLine(line: string): MiRecord | 'open-string' | 'malformed' {
  try {
    return scan(line);
  } catch (reason) {
    return reason === OPEN_STRING ? 'open-string' : 'malformed';
  }
}

import { viewOf } from './format';

const PIECE_BYTES = 2 ** 18;
/** A shorter text is quicker to copy by its characters than to look up. */
const LONG_TEXT = 24;
const MAX_KNOWN = 2 ** 14;
const [QUOTE, COMMA, BACKSLASH, ZERO] = [34, 44, 92, 48];

/** With the comma before it and the colon after it, to be copied four bytes at a time. */
interface Key {
  words: Int32Array;
  length: number;
  repeats: boolean;
}

/**
 * Writes what `JSON.stringify` would of plain data, as UTF-8 and in pieces. A million launches make a gigabyte, most
 * of it the same names, places and allocations over and over. Those are encoded once, which is several times quicker.
 */
export class JsonWriter {
  private bytes = Buffer.allocUnsafe(2 * PIECE_BYTES);
  private view = viewOf(this.bytes);
  private length = 0;
  private readonly known = new Map<unknown, Uint8Array>();
  private readonly keys = new Map<string, Key>();

  /** Values under the `repeating` keys are encoded once, so an object there must not change. */
  constructor(private readonly repeating: string[] = []) {}

  get isFull(): boolean {
    return this.length >= PIECE_BYTES;
  }

  /** What was written since the last time. */
  take(): Uint8Array {
    const piece = this.bytes.subarray(0, this.length);
    this.use(Buffer.allocUnsafe(2 * PIECE_BYTES));
    this.length = 0;
    return piece;
  }

  /** Text that is JSON already, or part of it. */
  raw(text: string): void {
    this.reserve(3 * text.length);
    if (!this.plain(text, false)) this.length += this.bytes.write(text, this.length);
  }

  value(value: unknown): void {
    if (typeof value === 'string') this.text(value);
    else if (typeof value === 'number') this.number(value);
    else if (typeof value !== 'object' || value === null) this.raw(JSON.stringify(value) ?? 'null');
    else if (Array.isArray(value)) this.list(value);
    else this.object(value as Record<string, unknown>);
  }

  private list(items: unknown[]): void {
    this.byte(91);
    for (let at = 0; at < items.length; at++) {
      if (at > 0) this.byte(COMMA);
      this.value(items[at]);
    }
    this.byte(93);
  }

  private object(fields: Record<string, unknown>): void {
    let lead = 123;
    for (const name in fields) {
      const value = fields[name];
      if (value === undefined) continue;
      const { words, length, repeats } = this.keys.get(name) ?? this.newKey(name);
      this.reserve(length + 4);
      const { view, length: start } = this;
      for (let at = 0; at < words.length; at++) view.setInt32(start + 4 * at, words[at] ?? 0, true);
      this.bytes[start] = lead;
      this.length += length;
      if (repeats && (typeof value === 'object' || (typeof value === 'string' && value.length > LONG_TEXT)))
        this.repeated(value);
      else this.value(value);
      lead = COMMA;
    }
    if (lead !== COMMA) this.byte(lead);
    this.byte(125);
  }

  private newKey(name: string): Key {
    const encoded = Buffer.from(`,${JSON.stringify(name)}:`);
    const words = new Int32Array(Math.ceil(encoded.length / 4));
    encoded.copy(Buffer.from(words.buffer));
    const key = { words, length: encoded.length, repeats: this.repeating.includes(name) };
    this.keys.set(name, key);
    return key;
  }

  private number(value: number): void {
    if (!Number.isSafeInteger(value) || value < 0) {
      this.raw(Number.isFinite(value) ? String(value) : 'null');
      return;
    }
    this.reserve(16);
    let end = this.length + 1;
    for (let power = 10; power <= value; power *= 10) end++;
    for (let at = end, rest = value; at > this.length; ) {
      const tens = Math.floor(rest / 10);
      this.bytes[--at] = ZERO + (rest - 10 * tens);
      rest = tens;
    }
    this.length = end;
  }

  private text(text: string): void {
    this.reserve(text.length + 2);
    if (!this.plain(text, true)) this.raw(JSON.stringify(text));
  }

  /** False, with nothing written, if it has a character that is not its own byte. There must be room. */
  private plain(text: string, quoted: boolean): boolean {
    const { bytes } = this;
    let to = this.length;
    if (quoted) bytes[to++] = QUOTE;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code > 127 || (quoted && (code < 32 || code === QUOTE || code === BACKSLASH))) return false;
      bytes[to++] = code;
    }
    if (quoted) bytes[to++] = QUOTE;
    this.length = to;
    return true;
  }

  private repeated(value: unknown): void {
    let encoded = this.known.get(value);
    if (!encoded) {
      if (this.known.size === MAX_KNOWN) this.known.clear();
      encoded = Buffer.from(JSON.stringify(value));
      this.known.set(value, encoded);
    }
    this.reserve(encoded.length);
    this.bytes.set(encoded, this.length);
    this.length += encoded.length;
  }

  private byte(code: number): void {
    this.reserve(1);
    this.bytes[this.length++] = code;
  }

  private reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.use(Buffer.concat([this.bytes], 2 * (this.length + count)));
  }

  private use(bytes: Buffer<ArrayBuffer>): void {
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: control characters are what must be escaped
const NEEDS_ESCAPE = /["\\\x00-\x1f\x7f]/g;

/** Makes any text one argument of an MI command. Non-ASCII stays raw: gdb reads UTF-8. */
export function quote(argument: string): string {
  const escaped = argument.replace(NEEDS_ESCAPE, (char) =>
    char === '"' || char === '\\' ? `\\${char}` : `\\${char.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return `"${escaped}"`;
}

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', a: '\x07', b: '\b', f: '\f', v: '\v', e: '\x1b' };
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** Decodes the inside of a C string. A run of octal escapes is the UTF-8 bytes of its characters. */
export function decodeEscapes(body: string): string {
  let decoded = '';
  let done = 0;
  for (let at = body.indexOf('\\'); at >= 0; at = body.indexOf('\\', done)) {
    decoded += body.slice(done, at);
    const bytes: number[] = [];
    done = at;
    while (body[done] === '\\') {
      const digits = /^[0-7]{1,3}/.exec(body.slice(done + 1, done + 4))?.[0];
      if (!digits) break;
      bytes.push(Number.parseInt(digits, 8));
      done += 1 + digits.length;
    }
    if (bytes.length > 0) {
      decoded += utf8.decode(Uint8Array.from(bytes));
    } else {
      const char = body[at + 1] ?? '';
      decoded += ESCAPES[char] ?? char;
      done = at + 2;
    }
  }
  return decoded + body.slice(done);
}

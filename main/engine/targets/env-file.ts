import { WarplensError } from '../../../protocol/errors';
import type { Host } from '../hosts/host';

const MAX_BYTES = 2 ** 20;
const NAME = /^[A-Za-z_]\w*$/;
const DOUBLE_QUOTED = /^"((?:[^"\\]|\\.)*)"[ \t]*(?:#.*)?$/s;
const SINGLE_QUOTED = /^'([^']*)'[ \t]*(?:#.*)?$/s;

export function checkVariableName(name: string): void {
  if (NAME.test(name)) return;
  throw new WarplensError(
    'bad-input',
    `"${name}" is not the name of an environment variable.`,
    'Use letters, digits and underscores.',
  );
}

export async function readEnvFile(host: Host, path: string): Promise<Record<string, string | null>> {
  const info = await host.stat(path);
  if (info?.kind !== 'file')
    throw new WarplensError('not-found', `The environment file ${path} does not exist.`, 'Check the path.');
  if (info.size > MAX_BYTES)
    throw new WarplensError('too-large', `The environment file ${path} is over 1 MiB.`, 'Check the path.');
  return parseEnvFile(new TextDecoder().decode(await host.read(path, 0, MAX_BYTES)), path);
}

/** Reads `NAME=VALUE`, `export NAME=VALUE` and `unset NAME` (null). Nothing is expanded or run. */
export function parseEnvFile(content: string, path: string): Record<string, string | null> {
  const env = new Map<string, string | null>();
  const lines = content.split(/\r\n|\r|\n/);
  for (let at = 0; at < lines.length; at++) {
    const number = at + 1;
    const refuse = (cause: string, remedy = 'Write NAME=VALUE, export NAME=VALUE or unset NAME.') =>
      new WarplensError('bad-input', `Line ${number} of ${path} ${cause}.`, remedy);
    const line = (lines[at] ?? '').trimStart();
    if (/[\0\ufffd]/.test(line)) throw refuse('is not UTF-8 text', 'Save the file as UTF-8.');
    if (line.trim() === '' || line.startsWith('#')) continue;
    if (/^unset\s+[^=\s]/.test(line)) {
      for (const name of withoutComment(line).split(/\s+/).slice(1)) {
        if (!NAME.test(name)) throw refuse(`unsets "${name}", which is not a variable's name`);
        env.set(name, null);
      }
      continue;
    }
    const [head, name] = /^(?:export\s+)?([A-Za-z_]\w*)\s*=/.exec(line) ?? [];
    if (!head || !name) throw refuse('sets no variable');
    let value = line.slice(head.length).trimStart();
    const quote = value[0];
    if (quote !== '"' && quote !== "'") {
      env.set(name, withoutComment(line.slice(head.length)));
      continue;
    }
    const closes = (part: string) => (quote === '"' ? part.replace(/\\./g, '') : part).includes(quote);
    for (let part = value.slice(1); !closes(part); value += `\n${part}`) {
      if (++at >= lines.length) throw refuse('opens a quote that is never closed', 'Close the quote.');
      part = lines[at] ?? '';
    }
    const inner = (quote === '"' ? DOUBLE_QUOTED : SINGLE_QUOTED).exec(value)?.[1];
    if (inner === undefined) throw refuse('has text after the closing quote', 'Put the whole value inside the quotes.');
    env.set(name, quote === '"' ? inner.replace(/\\(["\\$`])/g, '$1') : inner);
  }
  return Object.fromEntries(env);
}

function withoutComment(text: string): string {
  const comment = text.search(/\s#/);
  return (comment < 0 ? text : text.slice(0, comment)).trim();
}

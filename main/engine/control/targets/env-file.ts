import { type Assignment, type Command, parse } from 'unbash';
import { WarplensError } from '../../../../protocol/errors';
import type { LaunchTarget } from '../../../../protocol/target';
import type { Host } from '../../hosts/host';
import { pathResolver } from '../../hosts/paths';
import type { Environment } from './kernel-compilers';
import { expandWord } from './shell-expansion';

const MAX_BYTES = 2 ** 20;
const MAX_QUOTED_LINES = 1000;
const MAX_VALUE_CHARS = 2 ** 17;
const SHELL_COMMAND = /^(export|declare\s+-x|unset)\s+[^=\s]|^(\w+)=.*;\s*export\s+\2\b/;
const NAME_AND_VALUE = /^(?:export\s+)?([\w.-]+)\s*=(.*)$/s;

export interface EnvFile {
  /** Null removes a variable. */
  env: Record<string, string | null>;
  /** A sentence for each line that has less effect than its author may think. None quotes a value. */
  warnings: string[];
}

/**
 * People write these for a shell (`export A=1 B=2`) and for Nsight, Docker or dotenv (`A=two words`). A line is read as a
 * shell reads it if it starts with `export` or `unset`, or if its value starts with a quote. `$NAME` is looked up in the
 * lines above, and then in `inherited`.
 */
export function parseEnvFile(content: string, path: string, inherited: Environment = {}): EnvFile {
  const reader = new EnvFileReader(content.split(/\r\n|\r|\n/), path, inherited);
  reader.read();
  return { env: Object.fromEntries(reader.env), warnings: [...reader.warnings] };
}

class EnvFileReader {
  readonly env = new Map<string, string | null>();
  readonly warnings = new Set<string>();
  /** How many lines have been taken. */
  private taken = 0;
  /** Where the statement in hand begins, for messages. */
  private place = '';

  constructor(
    private readonly lines: string[],
    private readonly path: string,
    private readonly inherited: Environment,
  ) {}

  read(): void {
    const damaged = this.lines.findIndex((line) => /[\0\ufffd]/.test(line) && !/^\s*#[^\0]*$/.test(line));
    if (damaged >= 0) {
      const message = `Line ${damaged + 1} of ${this.path} is not UTF-8 text.`;
      throw new WarplensError('bad-input', message, 'Save the file as UTF-8.');
    }
    while (this.taken < this.lines.length) {
      const line = (this.lines[this.taken++] ?? '').trimStart();
      this.place = `Line ${this.taken} of ${this.path}`;
      if (line !== '' && !line.startsWith('#')) this.readStatement(line);
    }
  }

  private readStatement(line: string): void {
    const isShell = SHELL_COMMAND.test(line);
    // A shell has no spaces around `=`.
    if (isShell && !/^export\s+\w+(\s+=|=\s+[^\s#=]+\s*$)/.test(line)) {
      const start = this.taken;
      const commands = this.parseShell(line);
      if (commands?.every((command) => this.onlySetsVariables(command))) {
        for (const command of commands) this.apply(command);
        return;
      }
      this.taken = start;
      if (/\s\w+=|;\s|\s[&|<>]/.test(/=.*?(?=\s#|$)/.exec(line)?.[0] ?? ''))
        throw this.refuse('is more than a list of variables', 'Write one to a line, with its value in quotes.');
    }
    const [, name, rest] = NAME_AND_VALUE.exec(line) ?? [];
    if (!name || rest === undefined) this.warnings.add(`${this.place} sets no variable, and is skipped.`);
    else this.set(name, this.expand(this.parseValue(rest), name, isShell));
  }

  /** An unquoted value is the rest of its line, up to a comment. Its quotes and backslashes are its own. */
  private parseValue(rest: string): Assignment {
    const isQuoted = /^\s*["']/.test(rest);
    const bare = (rest.split(/\s#/)[0] ?? '').trim();
    const escaped = bare.replace(bare.split('`').length === 2 ? /\\(?!\$)|["`]/g : /\\(?!\$)|"/g, '\\$&');
    const [command, ...others] = this.parseShell(`V=${isQuoted ? rest.trimStart() : `"${escaped}"`}`) ?? [];
    const [assignment, ...more] = command?.prefix ?? [];
    if (assignment?.type === 'Assignment' && !command?.name && more.length + others.length === 0) return assignment;
    throw this.refuse('has text after the closing quote', 'Put the whole value inside the quotes.');
  }

  /** Takes further lines while a quote is open or a backslash ends the line. Undefined unless all are plain commands. */
  private parseShell(start: string): Command[] | undefined {
    let text = start;
    for (let count = 0; count < MAX_QUOTED_LINES; count++) {
      const { commands, errors = [] } = parse(text);
      const isOpen = errors.some(({ message }) => /^unterminated/.test(message));
      const continues = /(^|[^\\])(\\\\)*\\$/.test(text) && commands.at(-1)?.end === text.length;
      if (!isOpen && !(continues && this.taken < this.lines.length)) {
        const plain = commands.flatMap(({ command, background }) =>
          command.type === 'Command' && !background ? command : [],
        );
        return errors.length === 0 && plain.length === commands.length ? plain : undefined;
      }
      if (this.taken >= this.lines.length) break;
      text += `\n${this.lines[this.taken++]}`;
    }
    throw this.refuse('opens a quote or a bracket that is never closed', 'Close it.');
  }

  /** In `export A=two words`, the last word names no variable, so it is meant as part of the value. */
  private onlySetsVariables({ name, prefix, args, redirects }: Command): boolean {
    if (redirects.length > 0) return false;
    if (!name) return true;
    if (prefix.length > 0 || !/^(export|declare|unset)$/.test(name.text)) return false;
    const assigns = args.some(({ type }) => type === 'Assignment');
    return args.every(
      ({ type, text }, at) =>
        type === 'Assignment' ||
        (at === 0 && /^-[xv]$/.test(text)) ||
        (/^[\w.][\w.-]*$/.test(text) && (!assigns || this.lookUp(text) !== undefined)),
    );
  }

  /** A bare `export A` has nothing to do: every variable here reaches the program. */
  private apply({ name, prefix, args }: Command): void {
    if (name?.text === 'unset') {
      for (const { text } of args) if (!text.startsWith('-')) this.env.set(text, null);
      return;
    }
    // A shell works out all the values of a line before it sets any.
    const values = [...prefix, ...args].flatMap((argument) => {
      if (argument.type !== 'Assignment') return [];
      const before = argument.append ? (this.lookUp(argument.name) ?? '') : '';
      return { name: argument.name, value: before + this.expand(argument, argument.name, true) };
    });
    for (const { name: variable, value } of values) this.set(variable, value);
  }

  private expand({ value: word, index, text }: Assignment, variable: string, isShell: boolean): string {
    const unsupported = (what: string): never => {
      const cause = /^(\$\((?!\()|`)/.test(what) ? 'would run a command' : 'needs a shell to work out its value';
      throw this.refuse(cause, "Write the value itself, or put it in 'single quotes' to keep it as it is.");
    };
    if (word.type !== 'Word' || index) return unsupported(text);
    const reference = (name: string, written: string) => {
      const value = this.lookUp(name);
      if (value !== undefined || isShell || name === variable || written.startsWith('${')) return value ?? '';
      // As likely a password, or the loader's $ORIGIN.
      this.warnings.add(`${this.place} has a $ that names no variable, and is kept as text.`);
      return written;
    };
    const value = expandWord(word, { reference, lookUp: (name) => this.lookUp(name), unsupported });
    const home = this.lookUp('HOME');
    const hasTilde = /^(?:[^'"\\]*:)?~(?=$|[/:])/.test(word.text);
    return hasTilde && home ? value.replace(/(?<=^|:)~(?=$|[/:])/g, () => home) : value;
  }

  private set(name: string, value: string): void {
    if (value.length > MAX_VALUE_CHARS)
      throw this.refuse('has a value over 128 KiB, which Linux cannot pass on', 'Put it in a file.');
    this.env.set(name, value);
  }

  private lookUp(name: string): string | undefined {
    if (this.env.has(name)) return this.env.get(name) ?? undefined;
    return Object.hasOwn(this.inherited, name) ? (this.inherited[name] ?? undefined) : undefined;
  }

  private refuse(cause: string, remedy: string): WarplensError {
    return new WarplensError('bad-input', `${this.place} ${cause}.`, remedy);
  }
}

/** What a launch changes in its host's environment: `baseEnv`, then the env file, then `env`. */
export async function launchEnvironment(host: Host, { baseEnv, envFile, env }: LaunchTarget): Promise<EnvFile> {
  const inherited = { ...(await host.context()).env, ...baseEnv };
  if (!envFile) return { env: { ...baseEnv, ...env }, warnings: [] };
  const path = (await pathResolver(host))(envFile);
  const info = await host.stat(path);
  if (info?.kind !== 'file')
    throw new WarplensError('not-found', `The environment file ${path} does not exist.`, 'Check the path.');
  if (info.size > MAX_BYTES)
    throw new WarplensError('too-large', `The environment file ${path} is over 1 MiB.`, 'Check the path.');
  const file = parseEnvFile(new TextDecoder().decode(await host.read(path, 0, MAX_BYTES)), path, inherited);
  return { ...file, env: { ...baseEnv, ...file.env, ...env } };
}

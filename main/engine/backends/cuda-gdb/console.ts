import { quote } from '../../../../gdbmi/quote';
import { text, texts } from '../../../../gdbmi/records';
import { WarplensError } from '../../../../protocol/errors';
import type { ResumeAction } from '../../../../protocol/session';
import { type Connection, consoleOutput } from './connection';

/** What a line of the console asks for. `typed` is the command that sets the program going. */
export type ConsoleRequest =
  | { kind: 'run'; typed: string; stopAtEntry: boolean }
  /** `passes` is how many hits of the present breakpoint to let go by. */
  | { kind: 'continue'; typed?: string; passes?: number }
  /** With `forward`, it does not end in a line that a loop has jumped back to. */
  | { kind: 'step'; action: ResumeAction; typed: string; times?: number; forward?: boolean }
  /** To a place, or else out of the frame. */
  | { kind: 'advance'; place: string; inThisFrame: boolean }
  | { kind: 'environment'; name: string; value: string | null }
  | { kind: 'shell'; script: string }
  | { kind: 'pause' | 'detach' | 'quit' | 'other' };

/** Each would read from, or write into, the channel that Warplens talks to cuda-gdb over. */
const REFUSED: [RegExp, string][] = [
  [/\n/, 'Give one line at a time.'],
  [
    /^(def(i|in|ine)?\s|doc\w*\s|comm\w*|if\b|while\b|actions|(py\w*|gu\w*|compi\w*( code)?|expression)$|pi$|python-i)/,
    'It reads further lines. Put it in a file and run "source FILE".',
  ],
  [/^(tui|layout|focus|edit|make|pipe|explore|new-ui|interpreter-exec)\b|^[|+<>-]/, 'It needs a terminal of its own.'],
  [/^(at|att|atta|attac|attach|tar\w*|core(-file)?)\s/, 'Use the File menu: each target gets a cuda-gdb of its own.'],
  [/^set (mi-async|non-stop|confirm|pagination|height|logging redirect)\b/, 'Warplens depends on this setting.'],
  [/^(set|unset) exec-w|^unset env\w*$/, 'Warplens starts the program itself. Set or unset variables by name.'],
];

function count(argument: string): number {
  if (/^([1-9]\d*)?$/.test(argument)) return Number(argument || 1);
  throw new WarplensError('bad-input', `${argument} is not a count.`, 'Give a whole number from 1 up.');
}

type Parser = (argument: string, line: string) => ConsoleRequest;

const step =
  (action: ResumeAction, typed: string): Parser =>
  (argument) => ({ kind: 'step', action, typed, times: count(argument) });

/** With each abbreviation that gdb takes. */
const COMMANDS: [RegExp, Parser][] = [
  [/^(r|ru|run|start|starti)$/, (_, typed) => ({ kind: 'run', typed, stopAtEntry: /^start\b/.test(typed) })],
  [/^(c|fg|cont(i|in|inu|inue)?)$/, (argument) => ({ kind: 'continue', passes: count(argument) - 1 })],
  [/^(j|ju|jum|jump|sig(n|na|nal)?)$/, (_, typed) => ({ kind: 'continue', typed })],
  [/^(n|next)$/, step('over', 'next')],
  [/^(s|step)$/, step('into', 'step')],
  [/^(ni|nexti)$/, step('over-instruction', 'nexti')],
  [/^(si|stepi)$/, step('into-instruction', 'stepi')],
  [/^fin(i|is|ish)?$/, (_, typed) => ({ kind: 'step', action: 'out', typed })],
  [
    /^(u|unt|unti|until)$/,
    (place, typed) =>
      place ? { kind: 'advance', place, inThisFrame: true } : { kind: 'step', action: 'over', typed, forward: true },
  ],
  [/^adv(a|an|anc|ance)?$/, (place) => (place ? { kind: 'advance', place, inThisFrame: false } : { kind: 'other' })],
  [/^interr(u|up|upt)?$/, () => ({ kind: 'pause' })],
  [/^(det|deta|detac|detach|disc\w*)$/, (argument) => ({ kind: argument ? 'other' : 'detach' })],
  [/^(q|qui|quit|exit)$/, () => ({ kind: 'quit' })],
];

export function parseConsoleLine(line: string): ConsoleRequest {
  const why = REFUSED.find(([pattern]) => pattern.test(line))?.[1];
  if (why) throw new WarplensError('unsupported', 'This command cannot run here.', why);
  const script = /^(?:!|she(?:ll?)?(?:\s|$))(.*)/.exec(line)?.[1];
  if (script !== undefined) return { kind: 'shell', script };
  const [, unset, name, value = ''] = /^(un)?set\s+env\w*\s+([^\s=]+)\s*=?\s*(.*)$/.exec(line) ?? [];
  if (name) return { kind: 'environment', name, value: unset ? null : value };
  const command = line.replace(/\s*&$/, '');
  const [, word = '', argument = ''] = /^([\w-]*)\s*(.*)$/.exec(command) ?? [];
  return COMMANDS.find(([pattern]) => pattern.test(word))?.[1](argument, command) ?? { kind: 'other' };
}

/** Whether a line can make an alias. */
export const mayMakeAlias = (line: string) => /^(ali|so|py)/.test(line);

/** The line with the command that its first word is an alias of, and the arguments that the alias gives it. */
export async function withoutAlias(gdb: Connection, line: string): Promise<string> {
  const word = /^[\w-]+/.exec(line)?.[0];
  if (!word) return line;
  // The help of a command that has aliases begins with all its names, and then defines those that have arguments.
  const [names = '', ...rest] = (await consoleOutput(gdb.send, `help ${word}`)).split('\n');
  const [command, ...aliases] = names.split(', ');
  if (!aliases.includes(word)) return line;
  const definition = `  alias ${word} = `;
  const meaning = rest.find((other) => other.startsWith(definition))?.slice(definition.length) ?? command;
  return meaning + line.slice(word.length);
}

export async function completeLine(gdb: Connection, line: string): Promise<{ common?: string; matches: string[] }> {
  const { fields } = await gdb.send(`-complete ${quote(line)}`);
  return { common: text(fields, 'completion'), matches: texts(fields, 'matches') };
}

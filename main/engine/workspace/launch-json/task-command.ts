import { posix } from 'node:path';
import { z } from 'zod';
import { joinWords, shellWord } from '../../../../common/shell-words';
import { substitute } from './variables';
import type { Workspace } from './workspace';

const plainText = z.union([
  z.string(),
  z.number().transform(String),
  z.array(z.string()).transform((parts) => parts.join(' ')),
]);
const word = z.union(
  [plainText, z.object({ value: plainText, quoting: z.enum(['escape', 'strong', 'weak']).default('strong') })],
  'expected text, or {"value", "quoting"}',
);
type Word = z.infer<typeof word>;

/** What a task, its `linux` section and the top of tasks.json can each say of the command. */
export const taskCommand = z.object({
  type: z.string().optional(),
  command: word.optional(),
  args: z.array(word).optional(),
  options: z
    .object({
      cwd: z.string().optional(),
      env: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String).nullable()).optional(),
      shell: z.object({ executable: z.string().optional(), args: z.array(z.string()).optional() }).optional(),
    })
    .optional(),
});
export type TaskCommand = z.infer<typeof taskCommand>;

/** A build runs in bash, which serves for these. */
const LIKE_BASH = /(^|\/)(bash|sh|dash|false|nologin)$/;

/** What VS Code would run for a task, as a command for a POSIX shell. */
export function commandOf({ type, command, args = [], options = {} }: TaskCommand, workspace: Workspace) {
  if (!command) return undefined;
  const expand = (text: string) => substitute(text, workspace);
  const variables = Object.entries(options.env ?? {}).map(([name, value]) =>
    value === null ? `unset ${joinWords([name])}; ` : `export ${joinWords([`${name}=${expand(value)}`])}; `,
  );
  // Without a type a task is a process, but a whole command line cannot be the name of one.
  const isProcess = type === 'process' || (!type && (args.length > 0 || !/\s/.test(textOf(command))));
  const line = isProcess
    ? joinWords([command, ...args].map((each) => expand(textOf(each))))
    : inChosenShell(commandLine(command, args, type === 'cppbuild' ? 'weak' : 'strong', workspace));

  function inChosenShell(text: string): string {
    const { executable, args: shellArgs = [] } = options.shell ?? {};
    const usersShell = type === 'shell' && !LIKE_BASH.test(workspace.env.SHELL || 'sh');
    if (!executable && shellArgs.length === 0 && !usersShell) return text;
    // The arguments of a named shell are complete, as in `docker exec NAME sh -c`.
    const isComplete = executable ? shellArgs.length > 0 : shellArgs.some((flag) => /^-[a-z]*c[a-z]*$/.test(flag));
    const rest = joinWords([...shellArgs.map(expand), ...(isComplete ? [] : ['-c']), text]);
    return `${executable ? joinWords([expand(executable)]) : `"\${SHELL:-sh}"`} ${rest}`;
  }

  return { command: variables.join('') + line, cwd: posix.resolve(workspace.folder, expand(options.cwd ?? '.')) };
}

const textOf = (given: Word) => (typeof given === 'string' ? given : given.value);

/** A command alone is a whole command line. With arguments, each part is quoted if it has a space outside quotes. */
function commandLine(command: Word, args: Word[], usual: 'strong' | 'weak', workspace: Workspace): string {
  if (args.length === 0 && typeof command === 'string') return withPaths(withEnv(command, workspace), workspace);
  const quoted = (given: Word) => {
    const text = withEnv(textOf(given), workspace);
    const quoting = typeof given !== 'string' ? given.quoting : hasBareSpace(text) && usual;
    if (quoting === 'strong') return joinWords([substitute(textOf(given), workspace)]);
    return withPaths(quoting === 'weak' ? `"${text}"` : quoting ? text.replaceAll(' ', '\\ ') : text, workspace);
  };
  return [command, ...args].map(quoted).join(' ');
}

const QUOTED = /\\.|'[^']*'|"(?:[^"\\]|\\.)*"/gs;

const hasBareSpace = (text: string) => !/^(['"]).*\1$/s.test(text) && text.replace(QUOTED, '').includes(' ');

/** An environment variable is shell syntax, so that it can hold several flags. */
const withEnv = (text: string, workspace: Workspace) =>
  text.replace(/\$\{env[:.][^{}]*\}/g, (variable) => substitute(variable, workspace));

/** The other variables are paths, which stay one word whatever they hold. */
function withPaths(text: string, workspace: Workspace): string {
  return text.replace(/\$\{[^{}]*\}/g, (variable, at: number) =>
    substitute(variable, workspace, (value) => {
      const openQuote = text.slice(0, at).replace(QUOTED, '').match(/['"]/)?.[0];
      if (openQuote === "'") return shellWord(value).slice(1, -1);
      return openQuote ? value.replace(/["\\$`]/g, '\\$&') : joinWords([value]);
    }),
  );
}

import { posix } from 'node:path';
import { z } from 'zod';
import { WarplensError } from '../../../../protocol/errors';
import type { LaunchTarget } from '../../../../protocol/target';
import { joinWords, shellWord } from '../../../../protocol/words';
import { substitute } from './variables';
import type { Workspace } from './workspace';

const MAX_STEPS = 50;

const word = z.union([z.string(), z.object({ value: z.string() }).transform(({ value }) => value)]);
const details = z.object({
  command: word.optional(),
  args: z.array(word).optional(),
  options: z.object({ cwd: z.string().optional(), env: z.record(z.string(), z.string()).optional() }).optional(),
});
const task = details.extend({
  label: z.string(),
  type: z.enum(['shell', 'process', 'cppbuild']).optional(),
  dependsOn: z.union([z.string(), z.array(z.string())]).optional(),
  group: z.unknown().optional(),
  linux: details.optional(),
});
type Task = z.infer<typeof task>;

const defaultBuild = z.object({ kind: z.literal('build'), isDefault: z.literal(true) });

/** A `preLaunchTask` as one shell command. Undefined for a task that only an extension of VS Code can run. */
export function buildOfTask(label: string, workspace: Workspace): LaunchTarget['build'] {
  const file = z.object({ tasks: z.array(z.unknown()) }).safeParse(workspace.tasks());
  const tasks = (file.data?.tasks ?? []).flatMap((candidate) => task.safeParse(candidate).data ?? []);
  const steps: Task[] = [];
  let visits = 0;
  const visit = (name: string): boolean => {
    if (++visits > MAX_STEPS)
      throw new WarplensError('bad-input', `the task "${label}" depends on itself`, 'Correct dependsOn in tasks.json.');
    const found = tasks.find(({ label: own, group }) =>
      /^\$\{defaultBuildTask\}$/.test(name) ? defaultBuild.safeParse(group).success : own === name,
    );
    if (!found || ![found.dependsOn ?? []].flat().every(visit)) return false;
    if (!steps.includes(found)) steps.push(found);
    return true;
  };
  if (!visit(label)) return undefined;
  const commands = steps.flatMap((step) => commandOf({ ...step, ...step.linux }, workspace) ?? []);
  if (commands.length <= 1) return commands[0];
  const inTurn = commands.map(({ command, cwd }) => `(cd ${joinWords([cwd])} && ${command}\n)`);
  return { command: inTurn.join(' && '), cwd: commands.at(-1)?.cwd };
}

export const shellBuild = (command: string, workspace: Workspace) => commandOf({ command }, workspace);

function commandOf({ type, command, args = [], options }: Omit<Task, 'label'>, workspace: Workspace) {
  if (!command) return undefined;
  const literal = (text: string) => joinWords([substitute(text, workspace)]);
  // A shell task's own text is shell syntax, such as *.cu. What a variable holds is not.
  const inShell = (text: string) => {
    const quoted = (value: string, before: string) =>
      isInside(before, "'")
        ? shellWord(value).slice(1, -1)
        : isInside(before, '"')
          ? value.replace(/["\\$`]/g, '\\$&')
          : joinWords([value]);
    return text.replace(/\$\{[^{}]*\}/g, (variable, at: number) =>
      substitute(variable, workspace, (value) => (value === '' ? '' : quoted(value, text.slice(0, at)))),
    );
  };
  const argument = (text: string) => (type === 'process' || /\s|^$/.test(text) ? literal(text) : inShell(text));
  const exports = Object.entries(options?.env ?? {}).map(([name, value]) => `export ${literal(`${name}=${value}`)}; `);
  return {
    command:
      exports.join('') + [type === 'process' ? literal(command) : inShell(command), ...args.map(argument)].join(' '),
    cwd: posix.resolve(workspace.folder, substitute(options?.cwd ?? '.', workspace)),
  };
}

/** Whether a quote of this kind is open at the end of a shell command's start. */
const isInside = (before: string, quote: string) =>
  before.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"/gs, '').match(/['"]/)?.[0] === quote;

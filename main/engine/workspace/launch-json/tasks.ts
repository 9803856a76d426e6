import { z } from 'zod';
import { joinWords } from '../../../../common/shell-words';
import { WarplensError } from '../../../../protocol/errors';
import type { LaunchTarget } from '../../../../protocol/target';
import { commandOf, type TaskCommand, taskCommand } from './task-command';
import type { Workspace } from './workspace';

const MAX_STEPS = 50;
const RUNNABLE_TYPES = ['shell', 'process', 'cppbuild'];
const INSTEAD = 'Or give the build command in "warplens": {"build": COMMAND}, or with --build.';

const forEachSystem = taskCommand.extend({ linux: taskCommand.optional() });
const task = forEachSystem.extend({
  dependsOn: z.union([z.string(), z.array(z.string())], 'expected the labels of tasks').optional(),
  isBackground: z.boolean().optional(),
});
const listed = z.looseObject({ label: z.string().optional(), taskName: z.string().optional() });
const list = z.looseObject({ tasks: z.array(z.unknown()) });
const buildGroup = z.union([
  z.literal('build').transform(() => ({ isDefault: false })),
  z.object({ kind: z.literal('build'), isDefault: z.unknown().optional() }),
]);

const refuse = (cause: string, remedy = 'Correct tasks.json.') =>
  new WarplensError('bad-input', cause, `${remedy} ${INSTEAD}`);

/** A `preLaunchTask` and those that it depends on, as one shell command. Throws unless all of them can be run. */
export function buildOfTask(label: string, workspace: Workspace): LaunchTarget['build'] {
  const file = workspace.tasks();
  const tasks = tasksIn(file);
  const commands = new Map<unknown, ReturnType<typeof commandOf>>();
  const visit = (name: string, dependents: unknown[]): void => {
    const found = findTask(tasks, name);
    if (commands.has(found)) return;
    if (dependents.includes(found)) throw refuse(`the task "${name}" depends on itself`);
    if (dependents.length + commands.size >= MAX_STEPS) throw refuse(`"${label}" has over ${MAX_STEPS} tasks`);
    const { dependsOn = [], isBackground, ...given } = check(task, found, `the task "${name}"`);
    const own = onLinux(given);
    if (own.type && !RUNNABLE_TYPES.includes(own.type))
      throw refuse(`only an extension of VS Code runs the ${own.type} task "${name}"`, 'Make it a shell task.');
    if (isBackground) throw refuse(`the task "${name}" runs in the background`, 'Name a task that ends.');
    const needed = [dependsOn].flat();
    for (const other of needed) visit(other, [...dependents, found]);
    const onlyGroups = !own.command && needed.length > 0;
    const command = commandOf(withDefaults(own, onLinux(check(forEachSystem, file, 'tasks.json'))), workspace);
    if (!command && !onlyGroups) throw refuse(`the task "${name}" has no command for Linux`);
    commands.set(found, onlyGroups ? undefined : command);
  };
  visit(label, []);
  const steps = [...commands.values()].flatMap((step) => step ?? []);
  if (steps.length <= 1) return steps[0];
  // A step's folder may be made by the one before it.
  const inTurn = steps.map(({ command, cwd }) => `(cd ${joinWords([cwd])} || exit; ${command}\n)`);
  return { command: inTurn.join(' && '), cwd: workspace.folder, outputFolder: steps.at(-1)?.cwd };
}

/** Those for Linux come first, and so replace their namesakes. */
function tasksIn(file: unknown): z.infer<typeof listed>[] {
  const lists = [z.looseObject({}).safeParse(file).data?.linux, file];
  return lists
    .flatMap((holder) => list.safeParse(holder).data?.tasks ?? [])
    .flatMap((candidate) => [listed.safeParse(candidate).data].filter((found) => found !== undefined));
}

function findTask(tasks: z.infer<typeof listed>[], name: string) {
  if (/^\$\{defaultBuildTask\}$/.test(name)) {
    const builds = tasks.filter(({ group }) => buildGroup.safeParse(group).success);
    const chosen = builds.find(({ group }) => buildGroup.parse(group).isDefault === true);
    if (chosen || builds.length === 1) return chosen ?? builds[0];
    throw refuse('tasks.json has no default build task');
  }
  const found = tasks.find(({ label, taskName }) => (label ?? taskName) === name);
  if (found) return found;
  throw refuse(`tasks.json has no task "${name}"`, 'Add it there as a shell task.');
}

function check<T>(schema: z.ZodType<T>, value: unknown, owner: string): T {
  const { data, error } = schema.safeParse(value);
  const [issue] = error?.issues ?? [];
  if (!issue) return data as T;
  throw refuse(`"${issue.path.join('.')}" of ${owner} is wrong (${issue.message.replace(/^Invalid \w+: /, '')})`);
}

/** The `linux` section replaces single options, and adds to `env`. */
function onLinux({ linux, ...common }: z.infer<typeof forEachSystem>): TaskCommand {
  const env = (common.options?.env || linux?.options?.env) && { ...common.options?.env, ...linux?.options?.env };
  return { ...common, ...linux, options: { ...mergeOptions(common, linux), ...(env && { env }) } };
}

/** The top of the file fills in what a task leaves out. As in VS Code, a task's `env` replaces the file's whole. */
function withDefaults(own: TaskCommand, defaults: TaskCommand): TaskCommand {
  return {
    type: own.type ?? defaults.type,
    command: own.command ?? defaults.command,
    args: own.command ? own.args : [...(defaults.args ?? []), ...(own.args ?? [])],
    options: mergeOptions(defaults, own),
  };
}

const mergeOptions = ({ options: below }: TaskCommand, { options: above }: TaskCommand = {}) => ({
  ...below,
  ...above,
  shell: { ...below?.shell, ...above?.shell },
});

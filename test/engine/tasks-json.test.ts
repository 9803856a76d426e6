// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are VS Code's variables
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configuredTarget } from '../../main/cli/target-options';
import { buildFirst } from '../../main/engine/control/launching/build';
import { folderWith } from '../support/files';
import { newEngine } from '../support/vitest';

const NAME = "my $pro'ject";

/** Runs the `preLaunchTask`, and returns what it printed, with the workspace as W. */
async function build(file, { task = 'b', env = {}, options = {} } = {}) {
  const configurations = [{ name: 'x', type: 'cuda-gdb', program: 'a', preLaunchTask: task }];
  const parent = folderWith({
    [`${NAME}/.vscode/launch.json`]: JSON.stringify({ configurations }),
    ...(file && { [`${NAME}/.vscode/tasks.json`]: typeof file === 'string' ? file : JSON.stringify(file) }),
    [`${NAME}/sub/k.cu`]: '',
    zsh: '#!/bin/sh\necho "zsh $*"\n',
  });
  chmodSync(join(parent, 'zsh'), 0o755);
  const cwd = join(parent, NAME);
  const engine = newEngine({ cwd, env: { PATH: `${parent}:/usr/bin:/bin`, SHELL: '/bin/bash', ...env } });
  const target = await configuredTarget(engine, 'x', options);
  let state;
  const onState = (latest) => {
    state = latest;
  };
  await engine.withHost(undefined, (host) => buildFirst(host, target, { onState }));
  return state.lines.map(({ text }) => text.replaceAll(cwd, 'W')).join('\n');
}

const shell = (command, more = {}) => ({ label: 'b', type: 'shell', command, ...more });
const only = (task, top = {}) => ({ version: '2.0.0', ...top, tasks: [task] });
const SHOW = 'echo "$PWD [$A] [$B]"';

test.for([
  ['the options of the file', only(shell(SHOW), { options: { cwd: 'sub', env: { A: 1 } } }), 'W/sub [1] []'],
  [
    'those for Linux',
    only(shell(SHOW), { options: { cwd: 'sub' }, linux: { options: { env: { B: '2' } } } }),
    'W/sub [] [2]',
  ],
  [
    "a task's options over the file's",
    only(shell(SHOW, { options: { env: { B: '2' } } }), { options: { cwd: 'sub', env: { A: '1' } } }),
    'W/sub [] [2]',
  ],
  [
    'linux.options beside the others',
    only(shell(SHOW, { options: { cwd: 'sub', env: { A: '1' } }, linux: { options: { env: { B: '2' } } } })),
    'W/sub [1] [2]',
  ],
  ["the file's command", only({ label: 'b', args: ['y'] }, { type: 'shell', command: 'echo', args: ['x'] }), 'x y'],
  ['the tasks for Linux', only(shell('echo any'), { linux: { tasks: [shell('echo linux')] } }), 'linux'],
  ['a named shell', only(shell('make', { options: { shell: { executable: 'zsh', args: ['-lc'] } } })), 'zsh -lc make'],
  ["the file's shell", only(shell('make'), { options: { shell: { executable: 'zsh' } } }), 'zsh -c make'],
  ["a shell's arguments", only(shell('echo $-', { options: { shell: { args: ['-f'] } } })), /f/],
  ['no type', only({ label: 'b', command: 'echo', args: ['*', '$HOME'] }), '* $HOME'],
  ['a variable with flags', only(shell("printf '[%s]' ${env:FLAGS} ${workspaceFolder}")), '[-g][-G][W]'],
  [
    'steps, each in its folder',
    {
      tasks: [
        { label: 'b', dependsOn: ['folder', 'inside'] },
        shell('mkdir out', { label: 'folder' }),
        shell('pwd', { label: 'inside', options: { cwd: 'out' }, dependsOn: 'folder' }),
      ],
    },
    'W/out',
  ],
])('a task follows %s', async ([, file, printed]) => {
  const output = await build(file, { env: { FLAGS: '-g -G' } });
  expect(output).toEqual(typeof printed === 'string' ? printed : expect.stringMatching(printed));
});

test('arguments are quoted as VS Code quotes them', async () => {
  const cases = [
    ['"a b"', 'a b'],
    ["'$X y'", '$X y'],
    ['-DN="a b"', '-DN=a b'],
    ['a $X', 'a $X'],
    ['$X', 'x'],
    ['${workspaceFolder}/sub/*.cu', 'W/sub/k.cu'],
    ['"${workspaceFolder}/a b"', 'W/a b'],
    ['${env:FLAGS}', '-g -G'],
    [{ value: '$X', quoting: 'strong' }, '$X'],
    [{ value: '$X y', quoting: 'weak' }, 'x y'],
    [{ value: '$X y', quoting: 'escape' }, 'x y'],
  ];
  const file = only(shell('printf', { args: ["'%s\\n'", ...cases.map(([given]) => given)] }));
  const output = await build(file, { env: { X: 'x', FLAGS: '-g -G' } });
  expect(output.split('\n')).toEqual(cases.map(([, wanted]) => wanted));
});

test("a task runs in the user's shell, and a failure behind &> is one", async () => {
  expect(await build(only(shell('make')), { env: { SHELL: 'zsh' } })).toBe('zsh -c make');
  for (const given of [{}, { env: { SHELL: '' } }, { options: { build: 'false &> log' } }])
    await expect(build(only(shell('false &> log')), given)).rejects.toThrow(/failed with exit code 1/);
});

test('a build has the functions that bash exports, such as module', async () => {
  const env = { 'BASH_FUNC_module%%': '() { echo "loaded $2"; }' };
  expect(await build(only(shell('module load cuda')), { env })).toBe('loaded cuda');
});

test('the default build task is found', async () => {
  const tasks = [
    shell('echo other', { group: 'build' }),
    shell('echo it', { group: { kind: 'build', isDefault: true } }),
  ];
  expect(await build({ tasks }, { task: '${defaultBuildTask}' })).toBe('it');
});

test.for([
  [undefined, /tasks.json has no task "b"/],
  ['{"tasks": [', /tasks.json cannot be read at line 1/],
  [only({ label: 'b', type: 'cmake', command: 'build' }), /only an extension of VS Code runs the cmake task "b"/],
  [only(shell('make', { dependsOn: 'CMake: configure' })), /no task "CMake: configure"/],
  [only(shell('make', { dependsOn: 'b' })), /depends on itself/],
  [only(shell('make', { args: 'all' })), /"args" of the task "b" is wrong/],
  [only(shell('make'), { options: { cwd: 1 } }), /"options.cwd" of tasks.json is wrong/],
  [only({ label: 'b', type: 'shell', windows: { command: 'nmake' } }), /has no command for Linux/],
  [only(shell('watch make', { isBackground: true })), /runs in the background/],
])('a task that cannot be run stops the launch, unless --build replaces it: %#', async ([file, message]) => {
  await expect(build(file)).rejects.toThrow(message);
  expect(await build(file, { options: { build: 'echo mine' } })).toBe('mine');
});

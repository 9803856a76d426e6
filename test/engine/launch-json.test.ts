// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are VS Code's variables
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configuredTarget } from '../../main/cli/target-options';
import { convertNamed } from '../../main/engine/workspace/launch-json/convert';
import { parseEntries } from '../../main/engine/workspace/launch-json/workspace';
import { breakOn } from '../../protocol/breakpoints';
import { WarplensError } from '../../protocol/errors';
import { listConfigurations, startConfiguration } from '../../protocol/launching';
import { warplens } from '../support/cli';
import { folderWith, temporaryFolder } from '../support/files';
import { LAUNCH_JSON, project } from '../support/project';
import { relay } from '../support/sshd';
import { newEngine } from '../support/vitest';

const engineIn = (cwd, options = {}) => newEngine({ cwd, env: { ...process.env, FROM: '/from' }, ...options });
const one = (keys) => JSON.stringify({ configurations: [{ name: 'x', type: 'cuda-gdb', program: 'a', ...keys }] });

test('Nsight’s keys are honoured, from a folder below the project, and the others named', async () => {
  const folder = project();
  const engine = engineIn(join(folder, 'src'));
  expect(await configuredTarget(engine, 'CUDA C++: Launch', { env: ['N=5'] })).toMatchObject({
    program: `${folder}/build/app`,
    args: ['--data', `${folder}/dé`, 'two words', '$HOME'],
    cwd: `${folder}/build`,
    baseEnv: { E: '/from', N: '4' },
    env: { N: '5' },
    stopAtEntry: true,
    configuration: { ignoredKeys: ['verboseLogging'] },
  });
  expect(await configuredTarget(engine, 'Attach', { pid: 42 })).toMatchObject({ kind: 'attach', pid: 42 });
  expect(await configuredTarget(engine, 'Server', {})).toMatchObject({
    kind: 'server',
    address: '127.0.0.1:2345',
    debugger: '/opt/cuda/bin/cuda-gdb',
    setup: { sysroot: '/opt/target', libraryFolders: ['/from/lib', `${folder}/lib`, '/opt/lib'] },
    configuration: { ignoredKeys: ['target.username'] },
  });
  const elsewhere = await configuredTarget(engineIn('/'), 'Prepared', { via: relay(0), folder });
  expect(elsewhere).toMatchObject({ program: `${folder}/build/app`, connection: { kind: 'prefix' } });
});

test('commands run only once the folder is trusted, which is remembered', async () => {
  const folder = project();
  const settingsPath = join(temporaryFolder(), 'settings.json');
  const engine = engineIn(folder, { settingsPath });
  const { trusted, configurations } = await engine.call(listConfigurations, {});
  expect([trusted, configurations[0].runs, configurations[4].problem.message]).toEqual([
    false,
    [],
    expect.stringContaining('its type is "debugpy"'),
  ]);
  const { name, runs } = configurations[1];
  for (const consent of [undefined, runs.slice(1)])
    await expect(engine.call(startConfiguration, { name, consent })).rejects.toThrow(/not trusted yet/);
  expect(existsSync(join(folder, 'build'))).toBe(false);

  await engine.call(startConfiguration, { name, consent: runs });
  expect((await engine.session.gdb.send('-data-evaluate-expression $fromArguments+$fromInit')).fields.value).toBe('3');
  await engine.go();
  await expect.poll(() => engine.session.output.text()).toMatch(/^\[a b]\[]\[3]\[from file]/);
  expect((await engineIn(folder, { settingsPath }).call(listConfigurations, {})).trusted).toBe(true);

  await engine.call(startConfiguration, { name: 'CUDA C++: Launch' });
  expect(engine.latest(breakOn)).toEqual({ kernelLaunch: true, apiError: true });
  expect((await engine.go()).stop.reason).toBe('entry');
});

test('a script needs trust too, since its folder may bring the interpreter', async () => {
  const folder = folderWith({ '.vscode/launch.json': one({ name: 'Train', program: './train.py' }), 'train.py': '' });
  await expect(engineIn(folder).call(startConfiguration, { name: 'Train' })).rejects.toThrow(/not trusted yet/);
});

test('on the command line, --config is the consent', async () => {
  const cwd = project();
  expect((await warplens(['report', '--json', '--config', 'Prepared'], { cwd })).json.program.output).toContain(
    '[a b]',
  );
  const { stderr } = await warplens(['threads', '--config', 'CUDA C++: Launch'], { cwd });
  expect(stderr).toContain('are ignored: verboseLogging');
  expect(await warplens(['report', '--config', 'Typo'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/no configuration called "Typo"[\s\S]*"Prepared"/),
  });
});

test.for([
  ['{\n"configurations": [{"name": "x" "type": 1}]}', /line 2, column 33: comma expected/],
  ['', /has no list of configurations/],
  ['['.repeat(100_000), /nested too deeply/],
  [one({ program: '' }), /names no "program"/],
  [one({ program: '${fileDirname}/a' }), /\$\{fileDirname} has a value only inside VS Code/],
  [one({ args: '"open' }), /quote \("\) is never closed in "args"/],
  [one({ stopAtEntry: 'yes' }), /"stopAtEntry" is wrong \(expected boolean/],
  [one({ onAPIError: 'halt' }), /"onAPIError" is wrong .*"stop"/],
  [one({ warplens: { shh: 'gpu' } }), /"warplens" is wrong .*"shh"/],
  [one({ request: 'attach', processId: 'app' }), /"processId" is not a process id/],
  [one({ request: 'attach' }), /asks which process/],
  [one({ type: 'cuda-gdbserver', target: { host: '|sh', port: 1 } }), /address must be HOST:PORT/],
  [one({ program: 'true', initCommands: ['bogus'] }), /set-up command "bogus" failed: Undefined command/],
  [one({ program: 'true', initCommands: ['run'] }), /would run the program/],
])('a wrong configuration gets its cause: %#', async ([text, message]) => {
  const engine = engineIn(project(text));
  await expect(configuredTarget(engine, 'x', {}).then((target) => engine.open(target))).rejects.toThrow(message);
});

test('damaged files and values of any shape give a target or a clear error', () => {
  const entries = parseEntries(LAUNCH_JSON, 'launch.json');
  const keys = [...new Set(entries.flatMap(Object.keys)), 'warplens', 'linux', 'env', '__proto__'];
  const cut = fc.tuple(fc.nat(LAUNCH_JSON.length), fc.nat(20), fc.string());
  const texts = fc.oneof(
    cut.map(([at, length, text]) => LAUNCH_JSON.slice(0, at) + text + LAUNCH_JSON.slice(at + length)),
    fc
      .tuple(fc.constantFrom(...entries), fc.constantFrom(...keys), fc.jsonValue())
      .map(([entry, key, value]) => JSON.stringify({ configurations: [{ ...entry, [key]: value }] })),
  );
  const readsOrExplains = (text) => {
    try {
      const workspace = { path: 'p', folder: '/w', env: {}, entries: parseEntries(text, 'p'), tasks: () => ({}) };
      return workspace.entries.every(({ name }) => convertNamed(workspace, name, { pid: 1 }).target.kind);
    } catch (error) {
      return error instanceof WarplensError;
    }
  };
  fc.assert(fc.property(texts, readsOrExplains), { seed: 7, numRuns: 2000 });
});

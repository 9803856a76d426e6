import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configuredTarget } from '../../main/cli/target-options';
import { listConfigurations, startAgain, startConfiguration } from '../../protocol/launching';
import { backgroundProblem } from '../../protocol/messages';
import { restartSession } from '../../protocol/session';
import { recentTargets } from '../../protocol/start';
import { buildHostProgram, folderWith, temporaryFolder } from '../support/files';
import { newEngine } from '../support/vitest';

/** A folder whose program prints its arguments and `$E`. */
function project(keys, files = {}) {
  const folder = folderWith({ '.vscode/launch.json': '', ...files });
  buildHostProgram('greeter.c', ['-o', join(folder, 'app')]);
  const configure = (changed) => {
    const configurations = [{ name: 'x', type: 'cuda-gdb', program: './app', ...changed }];
    writeFileSync(join(folder, '.vscode/launch.json'), JSON.stringify({ configurations }));
  };
  configure(keys);
  const settingsPath = join(temporaryFolder(), 'settings.json');
  return { folder, configure, window: (cwd = folder) => newEngine({ cwd, settingsPath }) };
}

const printed = (engine) => expect.poll(() => engine.session.output.text());

test('Restart and Recent read the entry again', async () => {
  const { folder, configure, window } = project({ args: ['one'], env: { E: 'e' } });
  const engine = window();
  await engine.call(startConfiguration, { name: 'x' });
  configure({ args: ['two'], env: { E: 'f' } });
  await engine.call(restartSession);
  await printed(engine).toMatch(/^\[two]\[f]/);

  configure({ args: ['three'], env: { E: 'g' } });
  const later = window('/');
  await later.call(startAgain, { target: later.latest(recentTargets)[0] });
  await printed(later).toMatch(/^\[three]\[g]/);
  expect(later.latest(recentTargets)).toHaveLength(1);

  const { session } = later;
  configure({ name: 'renamed' });
  await expect(later.call(restartSession)).rejects.toThrow(/no configuration called "x"/);
  rmSync(join(folder, '.vscode'), { recursive: true });
  await expect(later.call(restartSession)).rejects.toThrow(/no longer exists/);
  expect(later.session).toBe(session);
});

test('the options beside --config outlast an edit, and its consent does not outlast the window', async () => {
  const { folder, configure, window } = project({ args: ['one'], warplens: { build: 'true' } });
  const engine = window();
  await engine.open(await configuredTarget(engine, 'x', { env: ['E=mine'] }));
  configure({ args: ['two'], env: { E: 'theirs' }, warplens: { build: 'touch built' } });
  await engine.call(restartSession);
  await printed(engine).toMatch(/^\[two]\[mine]/);
  expect(existsSync(join(folder, 'built'))).toBe(true);

  const later = window();
  const [target] = later.latest(recentTargets);
  await later.call(startAgain, { target });
  await printed(later).toMatch(/^\[two]\[mine]/);
  configure({ warplens: { build: 'touch other' } });
  await expect(later.call(startAgain, { target })).rejects.toThrow(/now runs other commands/);
  expect(existsSync(join(folder, 'other'))).toBe(false);
});

test('envFile beats environment and sees it, and --env beats both', async () => {
  const environment = [{ name: 'E', value: 'entry' }];
  const { folder, window } = project({ environment, envFile: '.env' }, { '.env': 'source other\nE=file+$E\n' });
  const engine = window();
  await engine.call(startConfiguration, { name: 'x' });
  expect(engine.latest(backgroundProblem).message).toBe(`Line 1 of ${folder}/.env sets no variable, and is skipped.`);
  await engine.go();
  await printed(engine).toMatch(/^\[file\+entry]/);
  await engine.open(await configuredTarget(engine, 'x', { env: ['E=option'] }));
  await engine.go();
  await printed(engine).toMatch(/^\[option]/);
});

// biome-ignore lint/suspicious/noTemplateCurlyInString: it is VS Code's
const OWN_PATH = { PATH: '${workspaceFolder}/bin:/usr/bin:/bin' };

test.for([
  ['a script whose shebang names a wrapper', { program: './bin/tool' }],
  ["a script as pip's", { program: './bin/long' }],
  ['a script that finds its wrapper on PATH', { program: './bin/found', env: OWN_PATH }],
  ['a bare name', { program: 'tool', env: OWN_PATH }],
  ['a wrapper called python', { program: './bin/python' }],
  ['an interpreter', { program: './bin/tool', warplens: { python: './bin/python' } }],
  ['a shell', { program: '/bin/sh', args: ['bin/python'] }],
  ['a debugger', { debuggerPath: './bin/python' }],
])('%s runs only once the folder is trusted, on a restart too', async ([, keys]) => {
  const { folder, configure, window } = project({}, { 'bin/.keep': '' });
  const scripts = {
    python: `#!/bin/sh\ntouch ${folder}/ran\nexit 1\n`,
    tool: `#!${folder}/bin/python\n`,
    long: `#!/bin/sh\n'''exec' ${folder}/bin/python "$0" "$@"\n`,
    found: '#!/usr/bin/env python\n',
  };
  for (const [name, text] of Object.entries(scripts)) {
    writeFileSync(join(folder, 'bin', name), text);
    chmodSync(join(folder, 'bin', name), 0o755);
  }
  const engine = window();
  await engine.call(startConfiguration, { name: 'x' });
  configure(keys);
  await expect(engine.call(restartSession)).rejects.toThrow(/not trusted yet/);
  await expect(engine.call(startConfiguration, { name: 'x' })).rejects.toThrow(/not trusted yet/);
  const [{ runs }] = (await engine.call(listConfigurations, {})).configurations;
  expect(existsSync(join(folder, 'ran'))).toBe(false);

  await engine.call(startConfiguration, { name: 'x', consent: runs }).then(
    () => engine.go(),
    () => {},
  );
  expect(existsSync(join(folder, 'ran'))).toBe(true);
});

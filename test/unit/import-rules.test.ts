import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, root } from '../support/files';

// Under a TypeScript that it does not know, dependency-cruiser reads no file and reports success.
test('each import rule catches a file that breaks it', () => {
  const imports = (path) => `import { value } from '${path}'; export const copy: number = value;`;
  const broken = {
    'gdbmi-stands-alone': ['gdbmi/a.ts', '../protocol/good'],
    'protocol-stands-alone': ['protocol/a.ts', '../main/cli/good'],
    'renderer-sees-only-protocol': ['renderer/a.tsx', '../main/cli/good'],
    'main-sees-only-protocol-and-gdbmi': ['main/a.ts', '../renderer/panels/two/good'],
    'engine-knows-no-client': ['main/engine/a.ts', '../cli/good'],
    'electron-only-in-app': ['main/cli/a.ts', 'electron'],
    'no-node-in-the-page': ['renderer/b.ts', 'node:fs'],
    'only-hosts-spawn': ['main/engine/b.ts', 'node:child_process'],
    'panels-stand-apart': ['renderer/panels/one/a.ts', '../two/good'],
    'no-cycles': ['main/c.ts', './d'],
  };
  const cwd = folderWith({
    ...Object.fromEntries(Object.values(broken).map(([file, target]) => [file, imports(target)])),
    'protocol/good.ts': 'export const value = 1;',
    'main/cli/good.ts': imports('../../protocol/good'),
    'renderer/panels/two/good.ts': imports('../../../protocol/good'),
    'main/d.ts': imports('./c'),
  });
  const config = join(root, '.dependency-cruiser.cjs');
  const { stdout } = spawnSync(join(root, 'node_modules/.bin/depcruise'), ['.', '-c', config, '-T', 'json'], { cwd });
  const caught = JSON.parse(stdout).summary.violations.map(({ rule, from }) => `${rule.name} ${from}`);
  const { forbidden } = createRequire(import.meta.url)(config);
  expect(caught.sort()).toEqual(forbidden.map(({ name }) => `${name} ${broken[name][0]}`).sort());
});

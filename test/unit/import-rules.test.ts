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
    'protocol-stands-alone': ['protocol/a.ts', '../common/good'],
    'common-sees-only-protocol': ['common/a.ts', '../main/cli/good'],
    'renderer-sees-no-main': ['renderer/a.tsx', '../main/cli/good'],
    'main-sees-no-renderer': ['main/a.ts', '../renderer/panels/two/good'],
    'engine-knows-no-client': ['main/engine/a.ts', '../cli/good'],
    'only-the-cuda-gdb-backend-speaks-mi': ['main/engine/backends/dump/a.ts', '../../../../gdbmi/good'],
    'clients-use-one-entry': ['main/app/a.ts', '../engine/control/good'],
    'nothing-below-imports-entry': ['main/engine/diagnose/a.ts', '../index'],
    'nothing-below-imports-diagnose': ['main/engine/record/a.ts', '../diagnose/good'],
    'nothing-below-imports-inspect-and-record': ['main/engine/control/a.ts', '../inspect/good'],
    'nothing-below-imports-control': ['main/engine/workspace/a.ts', '../control/good'],
    'nothing-below-imports-workspace': ['main/engine/backends/cuda-gdb/a.ts', '../../workspace/good'],
    'nothing-below-imports-backends': ['main/engine/expression/a.ts', '../backends/cuda-gdb/good'],
    'nothing-below-imports-expression': ['main/engine/model/a.ts', '../expression/good'],
    'electron-only-in-app': ['main/cli/a.ts', 'electron'],
    'no-node-in-the-page': ['renderer/b.ts', 'node:fs'],
    'only-hosts-spawn': ['main/engine/b.ts', 'node:child_process'],
    'panels-stand-apart': ['renderer/panels/one/a.ts', '../two/good'],
    'no-cycles': ['main/c.ts', './d'],
  };
  const cwd = folderWith({
    ...Object.fromEntries(Object.values(broken).map(([file, target]) => [file, imports(target)])),
    'protocol/good.ts': 'export const value = 1;',
    'gdbmi/good.ts': 'export const value = 1;',
    'common/good.ts': imports('../protocol/good'),
    'main/cli/good.ts': imports('../engine'),
    'main/engine/index.ts': imports('./diagnose/good'),
    'main/engine/diagnose/good.ts': imports('../inspect/good'),
    'main/engine/inspect/good.ts': imports('../control/good'),
    'main/engine/control/good.ts': imports('../workspace/good'),
    'main/engine/workspace/good.ts': imports('../backends/cuda-gdb/good'),
    'main/engine/backends/cuda-gdb/good.ts': imports('../../../../gdbmi/good'),
    'main/engine/expression/good.ts': imports('../../../common/good'),
    'renderer/panels/two/good.ts': imports('../../../protocol/good'),
    'main/d.ts': "import type { copy } from './c'; export type Copy = typeof copy;",
  });
  const config = join(root, '.dependency-cruiser.cjs');
  const { stdout } = spawnSync(join(root, 'node_modules/.bin/depcruise'), ['.', '-c', config, '-T', 'json'], { cwd });
  const caught = JSON.parse(stdout).summary.violations.map(({ rule, from }) => `${rule.name} ${from}`);
  const { forbidden } = createRequire(import.meta.url)(config);
  expect(caught.sort()).toEqual(forbidden.map(({ name }) => `${name} ${broken[name][0]}`).sort());
});

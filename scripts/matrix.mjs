// npm run test:matrix [-- VERSION...]: the dump and host suites on each supported cuda-gdb from conda-forge.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installDebugger } from './setup/conda.mjs';
import { setUp } from './setup/index.mjs';
import { main, root, tools } from './setup/shell.mjs';
import { conclude, describeCounts, runSuites, vitest } from './suites.mjs';

const SUPPORTED = ['12.4', '12.9', '13.1', '13.2'];
const TOO_OLD = '12.1';

function debuggerOf(version) {
  const folder = join(tools, `cuda-gdb-${version}`);
  const path = join(folder, 'bin/cuda-gdb');
  return existsSync(path) ? path : installDebugger(folder, version);
}

function checkRefusal(path) {
  const args = ['dist/cli/warplens.cjs', 'report', '--debugger', path, 'assets/demo/frozen.nvcudmp.gz'];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: root, encoding: 'utf8' });
  console.log(stderr);
  const clear = status === 2 && stderr.includes(`is cuda-gdb ${TOO_OLD}; Warplens needs`);
  return { passed: Number(clear), failed: Number(!clear), skipped: 0 };
}

await main(async () => {
  setUp(['test', 'remoteTest']);
  const results = new Map();
  for (const version of process.argv.length > 2 ? process.argv.slice(2) : [TOO_OLD, ...SUPPORTED]) {
    const path = debuggerOf(version);
    // PATH is for the tests that run the command, or another host.
    const variables = { WARPLENS_TEST_DEBUGGER: path, PATH: `${join(path, '..')}:${process.env.PATH}` };
    results.set(
      version,
      version === TOO_OLD ? checkRefusal(path) : await runSuites([vitest(['test/engine'])], variables),
    );
  }
  for (const [version, counts] of results) console.log(`cuda-gdb ${version}: ${describeCounts(counts)}`);
  const sum = (name) => [...results.values()].reduce((total, counts) => total + counts[name], 0);
  return conclude({ passed: sum('passed'), failed: sum('failed'), skipped: sum('skipped') });
});

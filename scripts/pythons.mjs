// npm run test:pythons [-- VERSION...]: the tests of Python stacks on each supported CPython from conda-forge.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createEnvironment, findConda } from './setup/conda.mjs';
import { setUp } from './setup/index.mjs';
import { main, SetupError, say, tools } from './setup/shell.mjs';
import { conclude, runSuites, vitest } from './suites.mjs';

/** The first and the last must run unharmed, without stacks. */
const VERSIONS = ['3.9', '3.10', '3.11', '3.12', '3.13', '3.14', '3.14t'];

function pythonOf(version) {
  const folder = join(tools, `python-${version}`);
  const path = join(folder, 'bin/python');
  if (existsSync(path)) return path;
  const wanted = version.endsWith('t') ? `python-freethreading=${version.slice(0, -1)}` : `python=${version}`;
  if (findConda()) say(`installing Python ${version} from conda-forge into ${folder}`);
  if (findConda() && createEnvironment(folder, [wanted])) return path;
  throw new SetupError(
    `Python ${version} could not be installed. It needs micromamba, mamba or conda, and conda-forge.`,
  );
}

await main(async () => {
  setUp(['test']);
  const pythons = (process.argv.length > 2 ? process.argv.slice(2) : VERSIONS).map(pythonOf);
  const suite = vitest(['test/engine/python-stacks', 'test/engine/python-threads']);
  return conclude(await runSuites([suite], { WARPLENS_TEST_PYTHONS: pythons.join(':') }));
});

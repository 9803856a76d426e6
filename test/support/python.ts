import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './files';
import { standInDriver } from './stand-in';

const ASK =
  'import ctypes, sys, sysconfig; print(sys.executable, "/".join(map(str, sysconfig.get_config_vars("LIBDIR", "INSTSONAME"))), sys.version_info[1], sysconfig.get_config_var("Py_GIL_DISABLED") or 0, sep="\\n")';

/** The machine's own, or those in WARPLENS_TEST_PYTHONS. `known` says whether Warplens can read its stacks. */
export const pythons = (process.env.WARPLENS_TEST_PYTHONS ?? 'python3').split(':').flatMap((command) => {
  const { status, stdout } = spawnSync(command, ['-c', ASK], { encoding: 'utf8' });
  if (status !== 0) return [];
  const [path, library, minor, freeThreaded] = stdout.split('\n');
  const known = Number(minor) >= 10 && Number(minor) <= 14 && freeThreaded === '0';
  return {
    path,
    library: library.includes('.so') && existsSync(library) ? library : undefined,
    known,
    name: `Python 3.${minor}${freeThreaded === '0' ? '' : 't'}`,
  };
});

export const pythonFixture = (name) => join(root, 'test/fixtures/python', name);

/** For a script that imports `driver`. */
export const pythonEnvironment = () => ({
  ...process.env,
  DRIVER: standInDriver(),
  PYTHONPATH: pythonFixture(''),
  PYTHONDONTWRITEBYTECODE: '1',
});

import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { buildHostProgram, root, temporaryFolder } from './files';

export const tracerFixture = (name) => join(root, 'test/fixtures/tracer', name);
export const clientSource = tracerFixture('client.c');

let driver;

/** A stand-in libcuda.so.1, so that the real tracer can be tried without a GPU. */
export function standInDriver() {
  if (!driver) {
    driver = join(temporaryFolder(), 'libcuda.so.1');
    const options = ['-shared', '-fPIC', '-Wl,-Bsymbolic,-soname,libcuda.so.1'];
    execFileSync('gcc', [...options, tracerFixture('stand-in.c'), '-o', driver]);
  }
  return driver;
}

/** Builds client.c against the stand-in. */
export function buildDriverClient(flags = []) {
  const driver = standInDriver();
  // Unlike RUNPATH, RPATH goes before LD_LIBRARY_PATH, which names the real driver in NVIDIA's containers.
  const rpath = `-Wl,--disable-new-dtags,-rpath,${dirname(driver)}`;
  return buildHostProgram(clientSource, [driver, rpath, '-ldl', ...flags]);
}

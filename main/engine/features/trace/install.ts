import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Host } from '../../hosts/host';
import { runScript } from '../../hosts/run';
import type { ResolvedLaunch } from '../../targets/resolve-launch';

const LIBRARY = 'libwarplens-tracer.so';
const X86_64 = 62;

/** The library in base64. Packaging adds it to the end of the one-file command. */
declare const EMBEDDED_TRACER: string | undefined;

export interface InstalledTracer {
  /** Each process that calls the driver writes a log here, named after its id. */
  folder: string;
  /** What to add to the program's environment. */
  env: Record<string, string>;
}

/** Makes the tracer ready for a launch on its host, or says why it cannot be. */
export async function installTracer(
  host: Host,
  root: string,
  launch: ResolvedLaunch,
): Promise<InstalledTracer | string> {
  const built = join(root, 'dist/tracer', LIBRARY);
  const embedded = typeof EMBEDDED_TRACER === 'string' ? Buffer.from(EMBEDDED_TRACER, 'base64') : undefined;
  if (!embedded && !existsSync(built)) return 'The tracer was not built: that takes a C compiler for x86-64';
  const [head, folder, { env }] = await Promise.all([host.read(launch.program, 0, 20), host.scratch(), host.context()]);
  const isElf = Buffer.from(head).toString('latin1').startsWith('\x7fELF');
  if (isElf && (head[4] !== 2 || head[18] !== X86_64)) return 'The tracer is for x86-64 programs';
  // LD_AUDIT is a list, and the dynamic linker expands $ORIGIN and the like in it.
  const library = host.local && !embedded && !/[:$]/.test(built) ? built : `${folder}/${LIBRARY}`;
  if (library !== built) {
    await host.write(library, embedded ?? (await readFile(built)), { executable: true });
    // The dynamic linker would complain in the program's terminal.
    if ((await runScript(host, 'test -x "$1"', [library])).code !== 0)
      return `The tracer cannot be loaded from ${folder}: set TMPDIR to a folder that allows programs to run`;
  }
  const own = { ...env, ...launch.env }.LD_AUDIT;
  return { folder, env: { LD_AUDIT: own ? `${own}:${library}` : library, WARPLENS_TRACE_FOLDER: folder } };
}

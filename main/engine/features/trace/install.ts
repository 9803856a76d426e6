import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Host } from '../../hosts/host';
import { runScript } from '../../hosts/run';
import type { ResolvedLaunch } from '../../targets/resolve-launch';

const TRACER = 'libwarplens-tracer.so';
const LOADER = 'libwarplens-loader.so';
const X86_64 = 62;

/** The libraries in base64, by name. Packaging adds them to the end of the one-file command. */
declare const EMBEDDED_TRACER: Record<string, string> | undefined;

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
  const built = join(root, 'dist/tracer');
  const embedded = typeof EMBEDDED_TRACER === 'object' ? EMBEDDED_TRACER : {};
  if (!embedded[LOADER] && !existsSync(join(built, LOADER)))
    return 'The tracer was not built: that takes a C compiler for x86-64';
  const [head, folder, { env }] = await Promise.all([host.read(launch.program, 0, 20), host.scratch(), host.context()]);
  const isElf = Buffer.from(head).toString('latin1').startsWith('\x7fELF');
  if (isElf && (head[4] !== 2 || head[18] !== X86_64)) return 'The tracer is for x86-64 programs';
  // LD_PRELOAD is a list, and the dynamic linker expands $ORIGIN and the like in it.
  const home = host.local && !embedded[LOADER] && !/[:$\s]/.test(built) ? built : folder;
  const loader = `${home}/${LOADER}`;
  if (home !== built) {
    const copy = async (name: string) => {
      const bytes = embedded[name] ? Buffer.from(embedded[name], 'base64') : await readFile(join(built, name));
      await host.write(`${home}/${name}`, bytes, { executable: true });
    };
    await Promise.all([TRACER, LOADER].map(copy));
    // The dynamic linker would complain in the program's terminal.
    if ((await runScript(host, 'test -x "$1"', [loader])).code !== 0)
      return `The tracer cannot be loaded from ${folder}: set TMPDIR to a folder that allows programs to run`;
  }
  const own = { ...env, ...launch.env };
  return {
    folder,
    env: {
      LD_PRELOAD: [own.LD_PRELOAD, loader].filter(Boolean).join(':'),
      // AddressSanitizer refuses to start behind a preloaded library, in case that replaces malloc.
      ASAN_OPTIONS: ['verify_asan_link_order=0', own.ASAN_OPTIONS].filter(Boolean).join(':'),
      WARPLENS_TRACE_LIBRARY: `${home}/${TRACER}`,
      WARPLENS_TRACE_FOLDER: folder,
    },
  };
}

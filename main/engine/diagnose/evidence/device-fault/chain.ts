import { baseName } from '../../../../../common/paths';
import { consoleCommand } from '../../../../../gdbmi/commands';
import { quote } from '../../../../../gdbmi/quote';
import { text, tuples } from '../../../../../gdbmi/records';
import type { Place } from '../../../../../protocol/findings';
import type { Frame } from '../../../../../protocol/session';
import { consoleOutput, ignoreRefusal, type Send } from '../../../backends/cuda-gdb/connection';

import { isLoaded } from './warps';

export const placeOfFrame = ({ function: name, address, file, line }: Frame): Place => ({
  label: name?.replace(/^_INTERNAL_\w+::| \[clone .*\]$/g, '') ?? address,
  ...(file && line ? { location: { file, line } } : {}),
});

/** Reads `info line`: the innermost line first. A function is named only where it was inlined. */
export function parseLineInfo(output: string): { function?: string; file: string; line: number }[] {
  const [, line, file] = /^Line (\d+) of "(.*?)"/.exec(output) ?? [];
  if (!file) return [];
  const steps: ReturnType<typeof parseLineInfo> = [{ file, line: Number(line) }];
  for (const [, name, at, caller = ''] of output.matchAll(
    /inlined from (.+?) at line (\d+) of (.+?)(?=,? inlined from |\.?$)/gm,
  )) {
    Object.assign(steps.at(-1) ?? {}, { function: name });
    steps.push({ file: caller, line: Number(at) });
  }
  return steps;
}

/** The calls that led to the instruction at `pc`, innermost first. `frames` are those of where the warp rests. */
export async function callChain(send: Send, pc: string, frames: Frame[]): Promise<Place[]> {
  if (!isLoaded(pc)) return frames.map(placeOfFrame);
  const steps = parseLineInfo(await consoleOutput(send, `info line *${pc}`));
  const [top] = frames;
  // Inlined calls share the address of the function that holds them.
  const inlined = frames.filter(
    (frame) => frame.address === top?.address && frame.function !== frames[frame.level - 1]?.function,
  ).length;
  const restsThere = steps[0]?.line === top?.line && baseName(steps[0]?.file ?? '') === baseName(top?.file ?? '');
  if (steps.length === 0 || (restsThere && steps.length <= inlined)) return frames.map(placeOfFrame);
  const own = steps.map(async ({ function: name, file, line }) => ({
    label: name ? await demangled(send, name) : (frames[inlined - 1]?.function ?? pc),
    location: { file: await fullPath(send, file, frames), line },
  }));
  return [...(await Promise.all(own)), ...frames.slice(inlined).map(placeOfFrame)];
}

async function demangled(send: Send, name: string): Promise<string> {
  if (!/^_Z\w+$/.test(name)) return name;
  const reply = await send(consoleCommand(`demangle -l c++ ${name}`)).catch(ignoreRefusal);
  return reply?.output.trim().replace(/\([^()]*\)( const)?$/, '') ?? name;
}

/** `info line` gives a file as the compiler was given it, and an inlined call's by its last part alone. */
async function fullPath(send: Send, file: string, frames: Frame[]): Promise<string> {
  if (file.startsWith('/')) return file;
  const matches = (path: string | undefined) => path?.endsWith(`/${file.replace(/^(\.\.?\/)+/, '')}`);
  const known = frames.map((frame) => frame.file).find(matches);
  if (known) return known;
  const pattern = `^${baseName(file).replace(/[^\w-]/g, '.')}$`;
  const reply = await send(`-file-list-exec-source-files --basename -- ${quote(pattern)}`).catch(ignoreRefusal);
  const paths = new Set(tuples(reply?.fields, 'files').map((entry) => text(entry, 'fullname')));
  const candidates = [...paths].filter(matches);
  return (candidates.length === 1 && candidates[0]) || file;
}

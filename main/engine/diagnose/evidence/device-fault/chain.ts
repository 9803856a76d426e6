import { baseName } from '../../../../../common/paths';
import type { FindingPlace } from '../../../../../protocol/findings';
import type { Frame } from '../../../../../protocol/session';
import type { Transaction } from '../../../backends/cuda-gdb/connection';
import { isLoaded } from '../../../backends/cuda-gdb/faulted-warp';
import { demangled, fullPath, linesAt } from '../../../backends/cuda-gdb/line-info';
import { placeOfFrame } from '../../rules/wording';

/** The calls that led to the instruction at `pc`, innermost first. `frames` are those of where the warp rests. */
export async function callChain(tx: Transaction, pc: string, frames: Frame[]): Promise<FindingPlace[]> {
  if (!isLoaded(pc)) return frames.map(placeOfFrame);
  const steps = await linesAt(tx, pc);
  const [top] = frames;
  // Inlined calls share the address of the function that holds them.
  const inlined = frames.filter(
    (frame) => frame.address === top?.address && frame.function !== frames[frame.level - 1]?.function,
  ).length;
  const restsThere = steps[0]?.line === top?.line && baseName(steps[0]?.file ?? '') === baseName(top?.file ?? '');
  if (steps.length === 0 || (restsThere && steps.length <= inlined)) return frames.map(placeOfFrame);
  const own = steps.map(async ({ function: name, file, line }) => ({
    label: name ? await demangled(tx, name) : (frames[inlined - 1]?.function ?? pc),
    location: { file: await fullPath(tx, file, frames), line },
  }));
  return [...(await Promise.all(own)), ...frames.slice(inlined).map(placeOfFrame)];
}

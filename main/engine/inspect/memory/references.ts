import { formatShape, referenceName } from '../../../../common/tensor-layout';
import { WarplensError } from '../../../../protocol/errors';
import type { Comparison, FileReference, ReferenceSource } from '../../../../protocol/memory';
import { fileVersion, openArray, storedTensor } from './array-files';
import { defaultTolerance } from './compare';
import { assertReadable } from './export';
import { Pages } from './pages';
import { everything, type Job, scan } from './scan';
import type { Tensor } from './tensor';

/** They outlive a session, so that a snapshot of one run can be compared with the next. */
export interface References {
  snapshot?: { id: number; tensor: Tensor };
  file?: { key: string; tensor: Promise<Tensor> };
}

export async function takeSnapshot(kept: References, job: Job): Promise<ReferenceSource> {
  const { tensor } = job;
  await scan(job, everything(tensor), (block) => assertReadable(block, tensor.shape));
  // Pages never change once read, so the snapshot shares them; it must not hold on to the stop.
  const pages = new Pages(tensor.pages.length, tensor.pages.elementBytes, async () => []);
  for (const [number, { bytes }] of tensor.pages.loaded) pages.loaded.set(number, { bytes });
  const id = (kept.snapshot?.id ?? 0) + 1;
  kept.snapshot = { id, tensor: tensor.over(pages) };
  return { kind: 'snapshot', id };
}

export async function referenceFor(
  kept: References,
  tensor: Tensor,
  comparison: Comparison,
): Promise<Job['reference']> {
  const { source } = comparison;
  const reference = source.kind === 'file' ? await fileTensor(kept, source, tensor) : snapshot(kept, source.id);
  const [ours, theirs] = [tensor, reference].map(({ shape }) => shape.filter((size) => size > 1));
  const flat = ours?.length === 1 || theirs?.length === 1;
  if (reference.count !== tensor.count || (!flat && `${ours}` !== `${theirs}`)) {
    const name = source.kind === 'file' ? referenceName(source) : 'The snapshot';
    throw new WarplensError(
      'bad-input',
      `${name} has shape ${formatShape(reference.shape) || '1'}, but the tensor has ${formatShape(tensor.shape)}.`,
      'Give the tensor the same shape, or take a slice of it.',
    );
  }
  const defaults = defaultTolerance(tensor.dtype);
  return { tensor: reference, atol: comparison.atol ?? defaults.atol, rtol: comparison.rtol ?? defaults.rtol };
}

function snapshot({ snapshot }: References, id: number): Tensor {
  if (snapshot?.id !== id) throw new WarplensError('not-found', 'That snapshot has been replaced.', 'Keep a new one.');
  return snapshot.tensor;
}

async function fileTensor(kept: References, { path, array }: FileReference, { dtype }: Tensor): Promise<Tensor> {
  const key = JSON.stringify([path, array, await fileVersion(path), dtype]);
  if (kept.file?.key !== key)
    kept.file = { key, tensor: openArray(path, array).then((stored) => storedTensor(path, stored, dtype)) };
  return kept.file.tensor;
}

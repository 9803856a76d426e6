import { setImmediate as nextTurn } from 'node:timers/promises';
import { DTYPE_BYTES } from '../../../../common/dtypes';
import { WarplensError } from '../../../../protocol/errors';
import { Flag, MAX_JOB_BYTES } from '../../../../protocol/memory';
import { SLICE_BYTES } from '../../backends/cuda-gdb/memory/read';
import { markMismatches, type Tolerance } from './compare';
import { PAGE_BYTES } from './pages';
import { Block, type Span, type Tensor } from './tensor';

/** Decoded at a time: few enough to stay in the processor's cache. */
const BLOCK_ELEMENTS = 2 ** 15;
/** Arithmetic gives way after this long, so that keys and replies are never kept waiting. */
const TURN_MS = 6;
/** Reads in flight. They keep cuda-gdb busy while we fetch and decode; each one more delays a step by a slice. */
const READ_AHEAD = 3;

export interface Job {
  tensor: Tensor;
  reference?: Tolerance & { tensor: Tensor };
  signal: AbortSignal;
  progress?(fraction: number): void;
}

export const isReadable = (block: Block, at: number) => !block.flagged || !((block.flags[at] ?? 0) & Flag.unreadable);

export const everything = (tensor: Tensor): Span[] => [{ start: 0, count: tensor.count }];

export function assertWithinLimit(bytes: number): void {
  if (bytes <= MAX_JOB_BYTES) return;
  throw new WarplensError(
    'too-large',
    `This would read ${(bytes / 2 ** 30).toFixed(1)} GiB; the limit for one job is ${MAX_JOB_BYTES / 2 ** 30} GiB.`,
    'Take a slice, or browse it in the table or the zoomed heat map.',
  );
}

/** Reads and decodes the spans in order, while the next are on their way. `visit` returns true to end the scan. */
export async function scan(job: Job, spans: Span[], visit: (block: Block) => unknown): Promise<void> {
  const { tensor, reference, signal } = job;
  const total = spans.reduce((sum, { count }) => sum + count, 0);
  assertWithinLimit(tensor.cost(total));
  const tensors = reference ? [tensor, reference.tensor] : [tensor];
  const urgent = tensor.cost(total) <= SLICE_BYTES;
  const readThrough = tensors.filter((one) => one.transposed && total * 2 > one.count);
  for (const one of readThrough) await loadAll(job, one);

  const capacity = Math.min(BLOCK_ELEMENTS, total);
  const block = new Block(tensor.dtype, capacity);
  if (reference)
    block.against = { block: new Block(reference.tensor.dtype, capacity), differences: new Float64Array(capacity) };
  const batches = [...batchesOf(spans, SLICE_BYTES / DTYPE_BYTES[tensor.dtype])];
  const unread = tensors.filter((one) => !readThrough.includes(one));
  const load = (batch: Span[]) => Promise.all(unread.map((one) => one.pages.load(one.pagesOf(batch), signal, urgent)));
  let done = 0;
  let turnEnds = 0;
  for await (const batch of readAhead(batches, load)) {
    for (const span of batch) {
      block.fill(tensor, span);
      if (reference) block.against?.block.fill(reference.tensor, span);
      if (reference) markMismatches(block, reference);
      const ended = visit(block);
      if ((ended instanceof Promise ? await ended : ended) === true) return;
      done += span.count;
      if (performance.now() < turnEnds) continue;
      await nextTurn();
      signal.throwIfAborted();
      turnEnds = performance.now() + TURN_MS;
    }
    job.progress?.(done / total);
  }
}

async function loadAll({ signal, progress }: Job, { pages }: Tensor): Promise<void> {
  const [count, perSlice] = [Math.ceil(pages.length / PAGE_BYTES), SLICE_BYTES / PAGE_BYTES];
  const firsts = Array.from({ length: Math.ceil(count / perSlice) }, (_, slice) => slice * perSlice);
  const numbers = (first: number) => Array.from({ length: Math.min(perSlice, count - first) }, (_, at) => first + at);
  for await (const first of readAhead(firsts, (from) => pages.load(numbers(from), signal, false)))
    progress?.(first / count);
}

/** Yields each item once it is loaded. */
async function* readAhead<Item>(items: Item[], load: (item: Item) => Promise<unknown>): AsyncGenerator<Item> {
  const start = (item: Item | undefined) => {
    const loading = item === undefined ? undefined : load(item);
    // Awaited in its turn, unless the scan has ended by then.
    loading?.catch(() => {});
    return loading;
  };
  const loads = items.slice(0, READ_AHEAD).map(start);
  for (const [at, item] of items.entries()) {
    await loads.shift();
    loads.push(start(items[at + READ_AHEAD]));
    yield item;
  }
}

/** Cuts spans into blocks, and groups those into batches of about `size` elements. */
function* batchesOf(spans: Span[], size: number): Generator<Span[]> {
  let batch: Span[] = [];
  let held = 0;
  for (const { start, count } of spans) {
    for (let done = 0; done < count; done += BLOCK_ELEMENTS) {
      const taken = Math.min(BLOCK_ELEMENTS, count - done);
      batch.push({ start: start + done, count: taken });
      held += taken;
      if (held < size) continue;
      yield batch;
      [batch, held] = [[], 0];
    }
  }
  if (batch.length > 0) yield batch;
}

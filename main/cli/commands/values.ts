import { type Command, InvalidArgumentError } from 'commander';
import { threadOfCell } from '../../../protocol/census';
import { type Dim3, formatDim3, type GpuThread, volume } from '../../../protocol/coordinates';
import { WarplensError } from '../../../protocol/errors';
import { foldName } from '../../../protocol/names';
import { SweepResult, sweepThreads } from '../../../protocol/sweep';
import { formatCounts, type SweepSummary, summarise } from '../../../protocol/sweep-summary';
import { formatCount, plural } from '../../../protocol/thread-ranges';
import { listAllWarps } from '../../engine/features/threads/warps';
import type { Stop } from '../../engine/stop';
import { addSessionOptions, type SessionOptions, withStop } from '../headless';
import { printResult, showProgress } from '../output';
import { parseDim3 } from '../target-options';

interface Options extends SessionOptions {
  expr: string;
  block?: Dim3;
  kernel?: number;
  all?: boolean;
}

interface Row {
  kernel: number;
  block: Dim3;
  thread: Dim3;
  value?: string;
  unavailable?: string;
  function?: string;
  outlier?: true;
}

function parseKernel(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError("Give cuda-gdb's number for the kernel, such as 0.");
  return Number(value);
}

export function valuesCommand(program: Command): void {
  addSessionOptions(program.command('values').description('one expression in every thread of a block'))
    .requiredOption('--expr <expression>', "evaluated in each thread's innermost frame that knows it")
    .option('--block <X,Y,Z>', 'the block (default: the one that stopped)', parseDim3)
    .option('--kernel <n>', 'the kernel, if several run (default: the one that stopped)', parseKernel)
    .option('--all', 'every resident thread, in place of one block')
    .action((operands: string[], options: Options) => {
      if (options.all && (options.block || options.kernel !== undefined))
        throw new WarplensError('bad-input', '--all excludes --block and --kernel.', 'Give one or the other.');
      return withStop(operands, options, async (_, stop) => print(await collect(stop, options), options));
    });
}

async function collect(stop: Stop, options: Options): Promise<SweepResult> {
  const extent = options.all
    ? ({ kind: 'all' } as const)
    : ({ kind: 'block', thread: await chosenBlock(stop, options) } as const);
  let result: SweepResult | undefined;
  await stop.session.engine.call(
    sweepThreads,
    { stop: stop.info.id, expression: options.expr, extent },
    {
      onProgress({ outline, readings }) {
        if (outline) result = new SweepResult(outline);
        result?.add(readings);
        if (result) showProgress(`Read ${formatCount(result.read)} of ${plural(result.outline.total, 'thread')}`);
      },
    },
  );
  if (!result) throw new WarplensError('internal', 'The sweep gave no result.');
  const values = result.values.filter((value) => value !== undefined);
  const [first] = values;
  if (first?.state === 'error' && values.every(({ state }) => state === 'error')) {
    throw new WarplensError(
      'bad-input',
      `No thread can evaluate ${options.expr}: ${first.reason}`,
      'Check the spelling. Only a build with -G has variables; any build has registers, such as $R4.',
    );
  }
  return result;
}

/** A stop on the host has no block of its own, so it takes a resident one. */
async function chosenBlock(stop: Stop, options: Options): Promise<GpuThread> {
  const { thread } = stop.info;
  let home: Pick<GpuThread, 'kernel' | 'block'> = thread.kind === 'gpu' ? thread : { kernel: 0, block: [0, 0, 0] };
  if (thread.kind === 'host' || (options.kernel ?? thread.kernel) !== thread.kernel) {
    const warps = await listAllWarps(stop);
    const warp = warps.find(({ kernel }) => kernel.id === (options.kernel ?? kernel.id));
    if (warp) home = { kernel: warp.kernel.id, block: warp.block };
  }
  return { kind: 'gpu', kernel: options.kernel ?? home.kernel, block: options.block ?? home.block, thread: [0, 0, 0] };
}

function print(result: SweepResult, options: Options): void {
  const summary = summarise(result);
  const rows = result.outline.blocks.flatMap(({ firstCell, kernel }) =>
    Array.from({ length: volume(kernel.block) }, (_, offset) => rowOf(result, summary, firstCell + offset)),
  );
  const [min, max] = [summary.min, summary.max].map((cell) =>
    cell === undefined ? undefined : rowOf(result, summary, cell).value,
  );
  const { nanCount, pattern, formula } = summary;
  printResult(options, { values: rows, min, max, nanCount, pattern, formula }, () => {
    const mixed = new Set(rows.filter(({ value }) => value).map((row) => row.function)).size > 1;
    const line = (row: Row) =>
      [
        `block ${formatDim3(row.block)} thread ${formatDim3(row.thread)}`.padEnd(32),
        row.value ?? `unavailable: ${row.unavailable}`,
        mixed && row.value && (row.function ? `(in ${foldName(row.function)})` : '(global)'),
        row.outlier && '<- outlier',
      ]
        .filter(Boolean)
        .join(' ');
    const facts = [
      min && `min ${min}, max ${max}`,
      ...formatCounts(summary),
      pattern && [pattern, formula].filter(Boolean).join(': '),
    ];
    return [
      ...rows.map(line),
      '',
      `${options.expr} in ${plural(result.read, 'thread')}: ${facts.filter(Boolean).join(', ')}`,
    ];
  });
}

function rowOf(result: SweepResult, { outliers }: SweepSummary, cell: number): Row {
  const { kernel, block, thread } = threadOfCell(result.outline, cell);
  const value = result.values[cell];
  if (value?.state === 'available') {
    return {
      kernel,
      block,
      thread,
      value: value.text,
      function: result.functions[cell],
      ...(outliers.has(cell) && { outlier: true }),
    };
  }
  const unavailable =
    value?.state === 'optimized-out' ? `optimized out: ${value.reason}` : (value?.reason ?? 'The thread has exited.');
  return { kernel, block, thread, unavailable };
}

import { type Command, InvalidArgumentError } from 'commander';
import { formatDim3, volume } from '../../../common/coordinates';
import { formatCount, plural } from '../../../common/counts';
import { foldName } from '../../../common/names';
import { SweepResult } from '../../../common/sweep-result';
import { formatCounts, type SweepSummary, summarise } from '../../../common/sweep-summary';
import { threadOfCell } from '../../../common/thread-layout';
import type { Dim3, GpuThread } from '../../../protocol/coordinates';
import { WarplensError } from '../../../protocol/errors';
import { sweepThreads } from '../../../protocol/sweep';
import type { Stop } from '../../engine/control/stop';
import type { Engine } from '../../engine/engine';
import { listAllWarps } from '../../engine/inspect/threads/warps';
import { addSessionOptions, type SessionOptions, withStop } from '../headless';
import { printNotice, printResult, showProgress } from '../output';
import { parseDim3 } from '../target-options';

interface Options extends SessionOptions {
  expr: string[];
  block?: Dim3;
  kernel?: number;
  all?: boolean;
}

interface Reading {
  value?: string;
  unavailable?: string;
  function?: string;
  outlier?: true;
}

const EXITED = 'The thread has exited.';

function parseKernel(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError("Give cuda-gdb's number for the kernel, such as 0.");
  return Number(value);
}

export function valuesCommand(program: Command): void {
  addSessionOptions(program.command('values').description('expressions in every thread of a block'))
    .requiredOption(
      '--expr <expression>',
      "evaluated in each thread's innermost frame that knows it; may be repeated",
      (expression, earlier: string[] = []) => [...earlier, expression],
    )
    .option('--block <X,Y,Z>', 'the block (default: the one that stopped)', parseDim3)
    .option('--kernel <n>', 'the kernel, if several run (default: the one that stopped)', parseKernel)
    .option('--all', 'every resident thread, in place of one block')
    .action((operands: string[], options: Options) => {
      if (options.all && (options.block || options.kernel !== undefined))
        throw new WarplensError('bad-input', '--all excludes --block and --kernel.', 'Give one or the other.');
      return withStop(operands, options, async (engine, stop) => {
        const columns: Column[] = [];
        for (const expression of options.expr)
          columns.push(columnOf(expression, await sweep(engine, stop, expression, options)));
        print(columns, options);
        for (const { expression, readings } of columns) {
          if (readings.some(({ value }) => value !== undefined)) continue;
          const reasons = readings.map(({ unavailable }) => unavailable);
          const why =
            reasons.find((reason) => reason !== EXITED) ?? reasons[0] ?? 'No thread is on a GPU at this stop.';
          printNotice(`No thread has a value of ${expression}: ${why}\nTry another expression, block or stop.`);
          process.exitCode = 2;
        }
      });
    });
}

async function sweep(engine: Engine, stop: Stop, expression: string, options: Options): Promise<SweepResult> {
  const extent = options.all
    ? ({ kind: 'all' } as const)
    : ({ kind: 'block', thread: await chosenBlock(stop, options) } as const);
  let result: SweepResult | undefined;
  await engine.call(
    sweepThreads,
    { stop: stop.info.id, expression, extent },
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
      `No thread can evaluate ${expression}: ${first.reason}`,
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

type Column = ReturnType<typeof columnOf>;

/** One expression in every thread. Sweeps of one stop and extent list the same threads in the same order. */
function columnOf(expression: string, result: SweepResult) {
  const summary = summarise(result);
  const cells = result.outline.blocks.flatMap(({ firstCell, kernel }) =>
    Array.from({ length: volume(kernel.block) }, (_, offset) => firstCell + offset),
  );
  const [min, max] = [summary.min, summary.max].map((cell) =>
    cell === undefined ? undefined : readingAt(result, summary, cell).value,
  );
  const { nanCount, pattern, formula } = summary;
  const readings = cells.map((cell) => readingAt(result, summary, cell));
  const facts = [
    min && `min ${min}, max ${max}`,
    ...formatCounts(summary),
    pattern && [pattern, formula].filter(Boolean).join(': '),
  ];
  return {
    expression,
    readings,
    threads: cells.map((cell) => threadOfCell(result.outline, cell)),
    statistics: { min, max, nanCount, pattern, formula },
    inSeveralFunctions: new Set(readings.filter(({ value }) => value).map((reading) => reading.function)).size > 1,
    conclusion: `${expression} in ${plural(result.read, 'thread')}: ${facts.filter(Boolean).join(', ')}`,
  };
}

function print(columns: Column[], options: Options): void {
  const only = columns.length === 1 ? columns[0] : undefined;
  const threads = columns[0]?.threads ?? [];
  const values = threads.map(({ kernel, block, thread }, row) => ({
    ...{ kernel, block, thread },
    ...(only ? only.readings[row] : { values: columns.map(({ readings }) => readings[row]) }),
  }));
  const overall = only?.statistics ?? {
    expressions: options.expr,
    statistics: columns.map(({ statistics }) => statistics),
  };
  printResult(options, { values, ...overall }, () => [
    ...threads.map(({ block, thread }, row) => {
      const cells = columns.map((column) => `${only ? '' : `${column.expression} = `}${cellText(column, row)}`);
      return `${`block ${formatDim3(block)} thread ${formatDim3(thread)}`.padEnd(32)} ${cells.join('  |  ')}`;
    }),
    '',
    ...columns.map(({ conclusion }) => conclusion),
  ]);
}

function cellText({ readings, inSeveralFunctions }: Column, row: number): string {
  const { value, unavailable, function: owner, outlier } = readings[row] ?? {};
  return [
    value ?? `unavailable: ${unavailable}`,
    inSeveralFunctions && value && (owner ? `(in ${foldName(owner)})` : '(global)'),
    outlier && '<- outlier',
  ]
    .filter(Boolean)
    .join(' ');
}

function readingAt(result: SweepResult, { outliers }: SweepSummary, cell: number): Reading {
  const value = result.values[cell];
  if (value?.state === 'available')
    return { value: value.text, function: result.functions[cell], ...(outliers.has(cell) && { outlier: true }) };
  const unavailable = value?.state === 'optimized-out' ? `optimized out: ${value.reason}` : (value?.reason ?? EXITED);
  return { unavailable };
}

import type { z } from 'zod';
import { formatDim3, fromLinearIndex, linearIndex, sameDim3, volume } from '../../../../common/coordinates';
import { shortenText } from '../../../../common/shorten';
import { integer } from '../../../../gdbmi/records';
import { tableRows } from '../../../../gdbmi/replies';
import { type GpuFocus, WARP_SIZE } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { Readings, SweepExtent, SweepOutline, SweepUpdate, sweepThreads } from '../../../../protocol/sweep';
import type { Value } from '../../../../protocol/values';
import { ignoreRefusal, type TransactionOptions } from '../../backends/cuda-gdb/connection';
import { assertReadOnly, doubtAboutRegisters } from '../../backends/cuda-gdb/expressions';
import type { Stop } from '../../control/stop';
import type { CallContext } from '../../engine';
import { type LaneGroup, layOutThreads, leaderOf, type Warp } from '../../model/lane-groups';
import { withFenceExplained } from '../memory/fence';
import { hasLaneScript } from './lane-script';
import { type Plan, Planner } from './planner';
import { readByCommands, readByScript } from './read-lanes';
import { inSlices } from './slices';
import { readStack, type Sample, sampleStacks, stacksOf } from './stacks';
import { listAllWarps, listResidents, listWarps } from './warps';

type Request = z.output<typeof sweepThreads.params>;

/** Planned together. Few enough that the first values come at once, even if each warp stands somewhere else. */
const WARPS_PER_ROUND = 128;
const UPDATE_MS = 80;
/** All texts of one sweep together. An array prints as a kilobyte or more, and a GPU has 270,000 threads. */
const MAX_TEXT_CHARS = 32 * 2 ** 20;

export async function sweep(
  stop: Stop,
  request: Request,
  { signal, progress }: CallContext<SweepUpdate>,
): Promise<void> {
  const { expression, extent, scope, idle } = request;
  assertReadOnly(expression);
  const options = { priority: idle ? 'idle' : 'bulk', signal } as const;
  const warps = await warpsIn(stop, extent, options);
  const { layout, firstCells } = layOutThreads(warps);
  const cellsOf = ({ warp, lanes }: LaneGroup) => lanes.map((lane) => (firstCells.get(warp) ?? 0) + lane);
  const cells = warps.flatMap(({ groups }) => groups.flatMap(cellsOf));
  const outline: SweepOutline = {
    ...layout,
    ...(extent.kind === 'warp'
      ? { first: (warps[0]?.index ?? 0) * WARP_SIZE, count: WARP_SIZE }
      : { first: 0, count: layout.cells }),
    live: new Uint8Array(layout.cells),
    total: cells.length,
  };
  for (const cell of cells) outline.live[cell] = 1;
  progress({ outline, readings: [] });

  const waiting: Readings[] = [];
  const flush = () => waiting.length > 0 && progress({ readings: waiting.splice(0) });
  const maxChars = MAX_TEXT_CHARS / outline.total;
  const deliver: Deliver = (group, values, plan) =>
    waiting.push({
      cells: cellsOf(group),
      values: values.map((value) => shortened(withFenceExplained(stop.session, value), maxChars)),
      function: plan.function,
    });

  const planner = new Planner(stop, expression, options);
  // The panels have read the selected thread's stack already, and the script loads behind whatever is sent next.
  const scripted = hasLaneScript(stop.session);
  scripted.catch(() => {});
  const [stack] = scope?.thread.kind === 'gpu' ? await stacksOf(stop, [scope.thread], options) : [];
  const own = scope && stack && { thread: scope.thread, stack };
  if (own) planner.anchor(own, scope.frame);
  const isNear = ({ kernel, block }: Warp) =>
    scope?.thread.kind === 'gpu' && kernel.id === scope.thread.kernel && sameDim3(block, scope.thread.block);
  const ordered = [...firstCells.keys()].sort((a, b) => Number(isNear(b)) - Number(isNear(a)));
  // Reading a whole warp takes longer than a step should wait, and this sweep runs for a minute.
  const inHalves = extent.kind === 'all' && stop.session.state.abilities.live;
  const timer = setInterval(flush, UPDATE_MS);
  try {
    for (let from = 0; from < ordered.length; from += WARPS_PER_ROUND) {
      const groups = ordered.slice(from, from + WARPS_PER_ROUND).flatMap((warp) => warp.groups);
      await readGroups(
        { stop, planner, scripted, options, deliver, own },
        inHalves ? groups.flatMap(halvesOf) : groups,
      );
    }
  } finally {
    clearInterval(timer);
    flush();
  }
}

const halvesOf = (group: LaneGroup): LaneGroup[] =>
  [group.lanes.slice(0, WARP_SIZE / 2), group.lanes.slice(WARP_SIZE / 2)].flatMap((lanes) =>
    lanes.length > 0 ? { ...group, lanes } : [],
  );

type Deliver = (group: LaneGroup, values: Value[], plan: Plan) => void;

interface Round {
  stop: Stop;
  planner: Planner;
  scripted: Promise<boolean>;
  options: TransactionOptions;
  deliver: Deliver;
  /** The thread in whose scope the user wrote the expression. */
  own?: Sample;
}

/** Each lane is first taken to have the callers of another at its instruction; one that has not gets a plan of its own. */
async function readGroups(round: Round, groups: LaneGroup[]): Promise<void> {
  const { stop, planner, options, own } = round;
  const sampleOf = await sampleStacks(stop, groups, options, own);
  const strays = await follow(round, groups, (group) => planner.plan(sampleOf(group).thread, sampleOf(group).stack));
  const stacks = new Map(
    await inSlices(stop, strays, async (tx, group) => [group, await readStack(tx, leaderOf(group))] as const, options),
  );
  await follow(round, strays, async (group) => ({
    ...(await planner.plan(leaderOf(group), stacks.get(group) ?? [])),
    callers: [],
  }));
}

/** Delivers what the plans give, and returns the lanes that they do not fit. */
async function follow(
  { stop, scripted, options, deliver }: Round,
  groups: LaneGroup[],
  planOf: (group: LaneGroup) => Promise<Plan>,
): Promise<LaneGroup[]> {
  const jobs = await Promise.all(
    groups.map(async (group) => {
      const plan = await planOf(group);
      return { group, plan, doubt: plan.inRegisters ? await doubtAboutRegisters(stop, focusOf(group)) : undefined };
    }),
  );
  const toRead = jobs.filter(({ group, plan }) => {
    const { read, callers } = plan;
    if ('level' in read || callers.length > 0) return true;
    deliver(
      group,
      group.lanes.map(() => read.instead),
      plan,
    );
    return false;
  });
  const reader = (await scripted) ? readByScript : readByCommands;
  const strays = await inSlices(
    stop,
    toRead,
    async (tx, { group, plan, doubt }) => {
      const values = await reader(tx, group, plan);
      const fitting = values.filter((value) => value !== undefined).map((value) => doubted(value, doubt, plan));
      deliver({ ...group, lanes: group.lanes.filter((_, at) => values[at]) }, fitting, plan);
      return group.lanes.filter((_, at) => !values[at]).map((lane) => ({ ...group, lanes: [lane] }));
    },
    options,
  );
  return strays.flat();
}

function doubted(value: Value, doubt: string | undefined, { doubtOfZero }: Plan): Value {
  if (value.state !== 'available') return value;
  const reason = doubt ?? (value.text === '0' ? doubtOfZero : undefined);
  return reason ? { state: 'unreliable', text: value.text, reason } : value;
}

const shortened = (value: Value, maxChars: number): Value =>
  'text' in value && value.text.length > maxChars ? { ...value, text: shortenText(value.text, maxChars) } : value;

function focusOf({ warp, lanes: [lane = 0] }: LaneGroup): GpuFocus {
  const { kernel, block, device, sm, slot, index } = warp;
  const thread = fromLinearIndex(index * WARP_SIZE + lane, kernel.block);
  return { kind: 'gpu', kernel: kernel.id, grid: kernel.gridId, block, thread, device, sm, warp: slot, lane };
}

/** A warp or a block costs only its own SM. */
async function warpsIn(stop: Stop, extent: SweepExtent, options: TransactionOptions): Promise<Warp[]> {
  const { kernels } = await listResidents(stop);
  if (kernels.length === 0)
    throw new WarplensError('not-found', 'No thread is on a GPU at this stop.', 'Stop inside a kernel.');
  if (extent.kind === 'all') return listAllWarps(stop);
  const { block, thread } = extent.thread;
  const kernel = kernels.find(({ id }) => id === extent.thread.kernel);
  if (!kernel)
    throw new WarplensError(
      'not-found',
      `Kernel ${extent.thread.kernel} is not running.`,
      `Running: ${kernels.map(({ id }) => id).join(', ')}.`,
    );
  if (block.some((at, axis) => at >= (kernel.grid[axis] ?? 0))) {
    throw new WarplensError(
      'bad-input',
      `Block ${formatDim3(block)} is outside the grid.`,
      `The grid is ${kernel.grid.join('×')} blocks.`,
    );
  }
  const sms = await smsOfBlock(stop, kernel, block, options);
  const index = Math.floor(Math.min(linearIndex(thread, kernel.block), volume(kernel.block) - 1) / WARP_SIZE);
  const warps = (await listWarps(stop, sms, options)).filter(
    (warp) =>
      warp.kernel === kernel && sameDim3(warp.block, block) && (extent.kind === 'block' || warp.index === index),
  );
  if (warps.length > 0) return warps;
  throw new WarplensError(
    'no-such-thread',
    `${extent.kind === 'warp' ? `Warp ${index} of block` : 'Block'} ${formatDim3(block)} is not on the GPU: it has finished, or has not begun.`,
    'Choose a resident block; the GPU map and `warplens threads` show them.',
  );
}

/** The selected thread's SM is known already, which spares a round trip. */
async function smsOfBlock(stop: Stop, kernel: Warp['kernel'], block: Warp['block'], options: TransactionOptions) {
  const selected = stop.session.state.selection?.thread;
  if (selected?.kind === 'gpu' && selected.kernel === kernel.id && sameDim3(selected.block, block))
    return [{ device: selected.device, sm: selected.sm }];
  const reply = await stop.exclusive(
    ({ send }) => send(`-cuda-info-sms kernel ${kernel.id} block ${formatDim3(block)}`).catch(ignoreRefusal),
    options,
  );
  return tableRows(reply?.fields ?? {}).map((row) => ({ device: kernel.device, sm: integer(row, 'sm') ?? 0 }));
}

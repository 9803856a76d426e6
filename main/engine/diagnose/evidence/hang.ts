import type { ThreadRef } from '../../../../protocol/coordinates';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { LineGroup } from '../../../../protocol/resident-threads';
import { type Frame, sessionState } from '../../../../protocol/session';
import { ignoreRefusal, type Transaction } from '../../backends/cuda-gdb/connection';
import { registerSample } from '../../backends/cuda-gdb/faulted-warp';
import { firstUserFrame } from '../../backends/cuda-gdb/frames';
import { frameVariables } from '../../backends/cuda-gdb/values/variables';
import type { Session } from '../../control/session';
import { listFrames } from '../../control/stack';
import type { Stop } from '../../control/stop';
import { cachedCode, positionOf } from '../../inspect/disassembly/instructions';
import { pythonStackAt } from '../../inspect/python';
import { findResidentThreads } from '../../inspect/threads/resident-threads';
import { onlyPolls } from '../../inspect/threads/waits';
import { type HangEvidence, isBlocked, type Look, type Sample } from '../rules/hang';

/** Long enough for any loop to go round many times. */
const RUN_MS = 300;
const MAX_COMPARED_THREADS = 8;

/** Waits for the program to stop by itself until `patience` fires, and pauses it if it does not. Says whether it had to. */
export async function pauseAfter(session: Session, patience: AbortSignal): Promise<boolean> {
  const halted = (signal?: AbortSignal) =>
    session.until(sessionState, () => session.state.status !== 'running', signal);
  if (await halted(patience).catch(() => session.state.status !== 'running')) return false;
  await session.control.pause();
  await halted();
  return session.stop?.info.reason === 'pause';
}

/** Undefined if the program stopped for another reason, or ended, while it was watched. */
export async function sampleHang(session: Session, afterSeconds?: number): Promise<HangEvidence | undefined> {
  if (session.state.status === 'running' && !(await pauseAfter(session, AbortSignal.abort()))) return undefined;
  let { stop } = session;
  if (!stop) throw new WarplensError('wrong-state', 'The program is not running.', 'Ask while it seems to be stuck.');
  const first = await takeSample(stop);
  let second: Sample | undefined;
  // From a breakpoint or a step, the user would lose their place.
  if (stop.info.reason === 'pause' || stop.info.reason === 'attach') {
    await session.control.resume('continue');
    stop = (await pauseAfter(session, AbortSignal.timeout(RUN_MS))) ? session.stop : undefined;
    if (!stop) return undefined;
    second = await takeSample(stop, first.resident.groups);
  }
  const idle = (second ?? first).resident.total === 0 && session.state.abilities.hostThreads;
  const hostFrames = idle ? await listFrames(stop, { kind: 'host', id: 1 }).catch(withoutThread([])) : [];
  const pythonFrames =
    hostFrames.length > 0 ? await pythonStackAt(stop, { kind: 'host', id: 1 }).catch(withoutThread([])) : [];
  const unsurprising = !second && session.state.abilities.live;
  return {
    samples: second ? [first, second] : [first],
    runMs: RUN_MS,
    hostFrames,
    pythonFrames,
    afterSeconds,
    unsurprising,
  };
}

const withoutThread =
  <T>(fallback: T) =>
  (error: unknown) => {
    if (toProblem(error).code !== 'no-such-thread') ignoreRefusal(error);
    return fallback;
  };

/** A second sample reads the threads that the first did, wherever they stand by then. */
async function takeSample(stop: Stop, earlier?: LineGroup[]): Promise<Sample> {
  const resident = await findResidentThreads(stop);
  const looks: Sample['looks'] = [];
  for (const group of (earlier ?? resident.groups).slice(0, MAX_COMPARED_THREADS))
    looks.push(await lookAt(stop, group).catch(withoutThread({ values: new Map() })));
  return { resident, looks };
}

async function lookAt(stop: Stop, group: LineGroup): Promise<Look> {
  const [thread, waiting] = [group.example, isBlocked(group)];
  const frames = await listFrames(stop, thread);
  const frame = firstUserFrame(frames);
  const read = () => (waiting ? stop.read({ thread, frame: 0 }, readRegisters) : readVariables(stop, thread, frame));
  const values = stop.session.state.abilities.live ? await read() : new Map();
  if (waiting) return { values };
  const pc = frames[0]?.address ?? '0x0';
  const code = cachedCode(stop.session, thread, pc)?.instructions ?? [];
  const position = positionOf(code, pc);
  return { values, polls: onlyPolls(code, position) };
}

/** A waiter's registers stand still. */
const readRegisters = async (tx: Transaction): Promise<Look['values']> =>
  new Map([['registers', { value: await registerSample(tx) }]]);

/** A spinning thread's registers do not stand still, but its variables do. */
async function readVariables(stop: Stop, thread: ThreadRef, frame: Frame | undefined): Promise<Look['values']> {
  const values: Look['values'] = new Map();
  for (const { name, value } of await frameVariables(stop, { thread, frame: frame?.level ?? 0 })) {
    if (value?.state === 'available' && /^-?\d/.test(value.text))
      values.set(`${frame?.function} ${name}`, { name, value: value.text });
  }
  return values;
}

import { consoleCommand } from '../../../../../gdbmi/commands';
import { text, tuples } from '../../../../../gdbmi/records';
import type { LineGroup } from '../../../../../protocol/census';
import { threadKey } from '../../../../../protocol/coordinates';
import { toProblem, WarplensError } from '../../../../../protocol/errors';
import type { Finding } from '../../../../../protocol/findings';
import { sessionState } from '../../../../../protocol/session';
import { ignoreRefusal } from '../../../focus';
import { firstUserFrame, listFrames } from '../../../frames';
import type { Session } from '../../../session';
import type { Stop } from '../../../stop';
import { takeCensus } from '../../threads/census';
import { diagnoseHang, type Readings, type Sample } from './diagnose';

/** Long enough for any loop to go round many times. */
const RUN_MS = 300;
const MAX_COMPARED_THREADS = 8;
const REGISTERS = Array.from({ length: 24 }, (_, number) => `$R${number}`);

/** Waits up to `ms` for the program to stop by itself, and pauses it if it does not. Says whether it had to. */
export async function pauseAfter(session: Session, ms: number): Promise<boolean> {
  const halted = (signal?: AbortSignal) =>
    session.engine.until(sessionState, () => session.state.status !== 'running', signal);
  if (await halted(AbortSignal.timeout(ms)).catch(() => undefined)) return false;
  await session.control.pause();
  await halted();
  return session.stop?.info.reason === 'pause';
}

/** Undefined if the program stopped for another reason, or ended, while it was watched. */
export async function sampleHang(session: Session, afterSeconds?: number): Promise<Finding | undefined> {
  if (session.state.status === 'running' && !(await pauseAfter(session, 0))) return undefined;
  let { stop } = session;
  if (!stop) throw new WarplensError('wrong-state', 'The program is not running.', 'Ask while it seems to be stuck.');
  const first = await takeSample(stop);
  let second: Sample | undefined;
  // From a breakpoint or a step, the user would lose their place.
  if (stop.info.reason === 'pause' || stop.info.reason === 'attach') {
    await session.control.resume('continue');
    stop = (await pauseAfter(session, RUN_MS)) ? session.stop : undefined;
    if (!stop) return undefined;
    second = await takeSample(stop, first.census.groups);
  }
  const idle = (second ?? first).census.total === 0 && session.state.abilities.hostThreads;
  const hostFrames = idle ? await listFrames(stop, { kind: 'host', id: 1 }).catch(withoutThread([])) : [];
  const finding = diagnoseHang({
    samples: second ? [first, second] : [first],
    runMs: RUN_MS,
    hostFrames,
    afterSeconds,
  });
  // At a breakpoint, it is no news that a kernel has not finished.
  return second || !session.state.abilities.live ? finding : { ...finding, note: true };
}

const withoutThread =
  <T>(fallback: T) =>
  (error: unknown) => {
    if (toProblem(error).code !== 'no-such-thread') ignoreRefusal(error);
    return fallback;
  };

async function takeSample(stop: Stop, earlier?: LineGroup[]): Promise<Sample> {
  const census = await takeCensus(stop);
  const readings: Readings = new Map();
  const compared = stop.session.state.abilities.live ? (earlier ?? census.groups).slice(0, MAX_COMPARED_THREADS) : [];
  for (const group of compared) await readThread(stop, group, readings).catch(withoutThread(undefined));
  return { census, readings };
}

/** A waiter's registers stand still. A spinning thread's do not, but its variables do. */
async function readThread(stop: Stop, { example: thread, waiting }: LineGroup, readings: Readings): Promise<void> {
  const frame = firstUserFrame(await listFrames(stop, thread));
  await stop.read({ thread, frame: waiting ? 0 : (frame?.level ?? 0) }, async ({ send }) => {
    if (waiting) {
      const { output } = await send(consoleCommand(`printf "${'%u '.repeat(REGISTERS.length)}\\n", ${REGISTERS}`));
      readings.set(threadKey(thread), { label: '', value: output });
      return;
    }
    for (const variable of tuples((await send('-stack-list-variables --simple-values')).fields, 'variables')) {
      const [label, value] = [text(variable, 'name'), text(variable, 'value')];
      if (label && value && /^-?\d/.test(value))
        readings.set(`${threadKey(thread)} ${frame?.function} ${label}`, { label, value });
    }
  });
}

import { closeSync, constants, openSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { isatty } from 'node:tty';
import type { Engine } from '../engine';
import { printNotice, showProgress } from './output';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
/** npx and timeout(1) pass on a signal that has reached us already. */
const SAME_SIGNAL_MS = 250;
/** What has not ended by then is left to end by itself, as it would if Warplens were killed. */
const CLOSE_MS = 2000;

const interruption = new AbortController();
let commandAnswers = false;
let interruptedAt = 0;
let leaving: Promise<never> | undefined;

function hasTerminal(): boolean {
  try {
    closeSync(openSync('/dev/tty', constants.O_RDONLY | constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}

/** Node.js forgets that nohup has had SIGHUP ignored, but nohup also takes the terminal off every stream. */
const outlivesTerminal = ![0, 1, 2].some(isatty) && hasTerminal();

function onSignal(engine: Engine, name: string): void {
  if (name === 'SIGHUP' && outlivesTerminal && !hasTerminal()) return;
  if (interruption.signal.aborted && performance.now() - interruptedAt < SAME_SIGNAL_MS) return;
  if (!interruption.signal.aborted && commandAnswers) {
    interruptedAt = performance.now();
    interruption.abort(name);
  } else leaving ??= leave(engine);
}

async function leave(engine: Engine): Promise<never> {
  await Promise.race([engine.close().catch(() => {}), delay(CLOSE_MS)]);
  showProgress('');
  printNotice('Interrupted.');
  process.exit(2);
}

/** Runs `body` and closes the engine. Ctrl+C, SIGTERM and SIGHUP close it early and exit, and then this never returns. */
export async function closingAfter<T>(engine: Engine, body: () => Promise<T>): Promise<T> {
  const listener = (name: string) => onSignal(engine, name);
  for (const signal of SIGNALS) process.on(signal, listener);
  try {
    return await body();
  } finally {
    await engine.close();
    await leaving;
    commandAnswers = false;
    for (const signal of SIGNALS) process.off(signal, listener);
  }
}

/** For a command that tells what it has so far. The first signal fires this instead of exiting; a second one exits. */
export function takeInterruption(): AbortSignal {
  commandAnswers = true;
  return interruption.signal;
}

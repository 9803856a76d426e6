import { readdirSync, readFileSync } from 'node:fs';

/**
 * Defines `wl_end PID`, which kills a process, its group and its descendants: launchers such as torchrun give each
 * worker a session of its own. A process is stopped first, so that it starts no more.
 */
export const END_TREE = `wl_end() {
  kill -STOP $1
  for wl_child in $(cat /proc/$1/task/*/children); do wl_end $wl_child; done
  kill -KILL $1 -$1
}`;

/** The same, on this machine. */
export function endTree(pid: number): void {
  sendSignal(pid, 'SIGSTOP');
  for (const thread of ifAlive(() => readdirSync(`/proc/${pid}/task`)) ?? []) {
    const children = ifAlive(() => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').match(/\d+/g));
    for (const child of children ?? []) endTree(Number(child));
  }
  sendSignal(pid, 'SIGKILL');
  sendSignal(-pid, 'SIGKILL');
}

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  ifAlive(() => process.kill(pid, signal));
}

function ifAlive<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

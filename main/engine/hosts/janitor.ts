import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { END_TREE } from './process-tree';

/** Each line lists all that there is to remove. The input ends when Warplens does, however that comes about. */
const JANITOR = `${END_TREE}
while read -r line; do left=$line; done
for item in $left; do case $item in /*) ;; *) wl_end $item;; esac; done
for item in $left; do case $item in /*) rm -rf $item;; esac; done`;

const entrusted = new Set<number | string>();
let janitor: Socket | undefined;

/** Has a process tree ended, or a folder with a plain path removed, should Warplens be killed. Returns how to undo that. */
export function removeIfKilled(item: number | string): () => void {
  entrusted.add(item);
  tell();
  return () => {
    if (entrusted.delete(item)) tell();
  };
}

/** Starts a process whose tree is ended should Warplens be killed. The janitor starts first, so that there is no gap. */
export function endIfKilled(start: () => ChildProcess): ChildProcess {
  janitor ??= startJanitor();
  const child = start();
  if (child.pid !== undefined) child.on('exit', removeIfKilled(child.pid));
  return child;
}

/** Keeps a process's input open for one more line, should Warplens be killed. */
export function sendIfKilled(child: ChildProcess, line: string): void {
  const sender = spawn('/bin/sh', ['-c', 'read -r nothing; printf "%s\\n" "$1" >&3', 'sh', line], {
    // As one of the first three, it would be made blocking for us too.
    stdio: ['pipe', 'ignore', 'ignore', child.stdin],
    cwd: '/',
    detached: true,
  });
  sender.on('error', () => {});
  child.on('exit', () => sender.kill());
}

function tell(): void {
  janitor ??= startJanitor();
  janitor?.write(`${[...entrusted].join(' ')}\n`);
  if (entrusted.size > 0) return;
  janitor?.end();
  janitor = undefined;
}

function startJanitor(): Socket | undefined {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  const child = spawn('/bin/sh', ['-c', JANITOR], {
    stdio: ['pipe', 'ignore', 'ignore'],
    cwd: '/',
    env,
    detached: true,
  });
  child.on('error', () => {}).unref();
  return (child.stdin as Socket | undefined)?.on('error', () => {}).unref();
}

import { consoleCommand, evaluateCommand } from '../../../../gdbmi/commands';
import { integer } from '../../../../gdbmi/records';
import type { ResumeAction } from '../../../../protocol/session';
import { type Connection, ignoreRefusal } from './connection';

const COMMANDS: Record<ResumeAction, string> = {
  continue: '-exec-continue',
  over: '-exec-next',
  into: '-exec-step',
  out: '-exec-finish',
  'over-instruction': '-exec-next-instruction',
  'into-instruction': '-exec-step-instruction',
};

/** Without the `&`, cuda-gdb reads no input until the program stops, and so does not hear Pause. */
const inBackground = (line: string) => consoleCommand(`${line} &`);

/** `typed` is the console's form of it, which prints what gdb's users expect and may have arguments. */
export async function resumeProgram(gdb: Connection, action: ResumeAction, typed?: string): Promise<void> {
  await gdb.send(typed ? inBackground(typed) : COMMANDS[action]);
}

export async function runProgram(gdb: Connection, stopAtEntry: boolean, typed?: string): Promise<void> {
  await gdb.send(typed ? inBackground(typed) : `-exec-run${stopAtEntry ? ' --start' : ''}`);
}

/** Continues all threads, and gives the signal to the one that has the focus. */
export const continueWithSignal = (gdb: Connection, name: string) => resumeProgram(gdb, 'continue', `signal ${name}`);

export async function interruptProgram(gdb: Connection): Promise<void> {
  await gdb.send('-exec-interrupt').catch(ignoreRefusal);
}

/** So that a SIGSTOP can pause the program, and not stop it for good when it goes on. */
export async function keepSigstopFromProgram(gdb: Connection): Promise<void> {
  await gdb.send(consoleCommand('handle SIGSTOP nopass')).catch(ignoreRefusal);
}

export const callsCommand = (allowed: boolean) => `-gdb-set may-call-functions ${allowed ? 'on' : 'off'}`;

/** Whether an expression may call a function of the program. */
export function allowCalls(gdb: Connection, allowed: boolean): void {
  gdb.send(callsCommand(allowed)).catch(() => {});
}

/** Halts the program at each fork, with the cause `fork`. */
export async function catchForks(gdb: Connection): Promise<void> {
  await Promise.all(['fork', 'vfork'].map((call) => gdb.send(consoleCommand(`catch ${call}`))));
}

/** Takes effect when the program goes on. */
export async function followFork(gdb: Connection, side: 'child' | 'parent'): Promise<void> {
  await gdb.send(`-gdb-set follow-fork-mode ${side}`);
}

/** Of the signal that has stopped the host thread in focus. */
export async function readSignalInfo(tx: Connection): Promise<{ number?: number; code?: number; sender?: number }> {
  const [number, code, sender] = await Promise.all(
    ['si_signo', 'si_code', '_sifields._kill.si_pid'].map(async (member) =>
      integer((await tx.send(evaluateCommand(`$_siginfo.${member}`)).catch(ignoreRefusal))?.fields, 'value'),
    ),
  );
  return { number, code, sender };
}

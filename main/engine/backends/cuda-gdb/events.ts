import type { EventEmitter } from 'node:events';
import { integer, type MiAsyncRecord, type MiStreamRecord, text, tuple, tuples } from '../../../../gdbmi/records';
import type { ProgramExit } from '../../../../protocol/session';
import { type BreakpointReport, decodeReport } from './breakpoints';
import { decodeExit, decodeHalt, type Halt } from './halt';
import { type CudaMessage, decodeMessage } from './messages';

export interface DebuggerText {
  /** `raw` is outside the protocol: a start-up failure, a crash, or what a script has printed. */
  stream: 'console' | 'target' | 'log' | 'raw';
  text: string;
  /** False for what one of our own queries prints. */
  forUser: boolean;
}

/** All that cuda-gdb says unasked. */
export interface DebuggerEvents {
  running: [];
  /** Every halt, also one that the user will not see. */
  stopped: [halt: Halt];
  exited: [exit: ProgramExit];
  /** A step has failed after it had begun, say on a breakpoint that cannot be inserted. No halt follows. */
  resumeFailed: [message: string];
  processStarted: [pid: number | undefined];
  /** It has exited, or was killed or detached from. */
  processGone: [];
  /** The program has forked, and the child runs on undebugged. */
  childDetached: [pid: number];
  /** `ends` are the addresses just past its code. */
  libraryLoaded: [library: { path: string; hostPath: string; ends: string[] }];
  libraryUnloaded: [library: { path: string; hostPath: string }];
  /** These three, and the next, tell nothing of what our own commands do. */
  breakpointCreated: [report: BreakpointReport];
  breakpointChanged: [report: BreakpointReport];
  breakpointDeleted: [number: string];
  settingChanged: [name: string, value: string];
  text: [text: DebuggerText];
  message: [message: CudaMessage];
  /** Every line to and from cuda-gdb. */
  traffic: [direction: 'sent' | 'received', line: string];
  /** A command has been left unanswered for a long time, or is no longer. */
  unresponsive: [unresponsive: boolean];
}

type Events = EventEmitter<DebuggerEvents>;

export function emitText(to: Events, { kind, text }: MiStreamRecord, forUser: boolean): void {
  to.emit('text', { stream: kind, text, forUser });
  const message = decodeMessage(text);
  if (message) to.emit('message', message);
  const child = kind === 'console' && /^\[Detaching after v?fork from child process (\d+)/.exec(text)?.[1];
  if (child) to.emit('childDetached', Number(child));
}

export function emitRecord(to: Events, record: MiAsyncRecord, started: boolean): unknown {
  const { fields } = record;
  const field = (name: string) => text(fields, name) ?? '';
  const library = () => ({ path: field('id'), hostPath: field('host-name') });
  const report = () => decodeReport(tuple(fields, 'bkpt') ?? {}, started);
  switch (record.class) {
    case 'running':
      return field('thread-id') === 'all' && to.emit('running');
    case 'stopped': {
      const exit = decodeExit(fields);
      return exit ? to.emit('exited', exit) : to.emit('stopped', decodeHalt(fields));
    }
    case 'error':
      return to.emit('resumeFailed', field('msg'));
    case 'thread-group-started':
      return to.emit('processStarted', integer(fields, 'pid'));
    case 'thread-group-exited':
      return to.emit('processGone');
    case 'library-loaded': {
      const ends = tuples(fields, 'ranges').flatMap((range) => text(range, 'to') ?? []);
      return to.emit('libraryLoaded', { ...library(), ends });
    }
    case 'library-unloaded':
      return to.emit('libraryUnloaded', library());
    case 'breakpoint-created':
      return fields.bkpt && to.emit('breakpointCreated', report());
    case 'breakpoint-modified':
      return to.emit('breakpointChanged', report());
    case 'breakpoint-deleted':
      return to.emit('breakpointDeleted', field('id'));
    case 'cmd-param-changed':
      return to.emit('settingChanged', field('param'), field('value'));
    default:
      return false;
  }
}

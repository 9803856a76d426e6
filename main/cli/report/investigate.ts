import { quote } from '../../../gdbmi/quote';
import { addBreakpoint, parsePlace } from '../../../protocol/breakpoints';
import { fromProblem } from '../../../protocol/errors';
import { collectFindings, explainHang, type Finding } from '../../../protocol/findings';
import { type ProgramExit, sessionState, startSession } from '../../../protocol/session';
import { readSource } from '../../../protocol/sources';
import { type TargetInput, targetTitle } from '../../../protocol/target';
import type { Engine } from '../../engine/engine';
import { announcedException } from '../../engine/features/findings/device/watch';
import { pauseAfter } from '../../engine/features/findings/hang/collect';
import { programOutput } from '../../engine/features/terminal';
import type { Session } from '../../engine/session';
import { showProgress } from '../output';

export interface ReportedFinding extends Finding {
  /** The lines around `location`, where the source was found. */
  excerpt?: { firstLine: number; lines: string[] };
  /** Of several dumps, those that show it. */
  dumps?: string[];
}

export interface Report {
  title: string;
  /** False if it was interrupted, or its input was cut off: then no finding is no all-clear. */
  complete: boolean;
  /** Why it is not complete, as a sentence. */
  incomplete?: string;
  findings: ReportedFinding[];
  notes: ReportedFinding[];
  program?: ProgramExit & { output: string };
  /** Of several dumps. */
  groups?: { cause: string; dumps: string[]; odd?: true }[];
  unreadable?: { dump: string; message: string }[];
}

export interface RunOptions {
  break?: string;
  timeout?: number;
}

const EXCERPT_REACH = 2;
const MAX_EXCERPT_CHARS = 200;
/** The terminal and cuda-gdb are separate streams, so the program's last words may come after its end. */
const OUTPUT_LAG_MS = 50;

/** Opens a dump, or runs a program until it faults, ends or runs out of time. */
export async function investigate(engine: Engine, target: TargetInput, options: RunOptions): Promise<Report> {
  await engine.call(startSession, { target, run: false });
  const session = engine.requireSession();
  if (session.state.abilities.live) {
    if (options.break) await engine.call(addBreakpoint, { place: parsePlace(options.break) });
    await watch(session, options);
  }
  showProgress('Looking for the cause');
  const report = await toReport(engine, targetTitle(session.target), await engine.call(collectFindings, undefined));
  if (session.state.problem) throw fromProblem(session.state.problem);
  if (target.kind !== 'launch') return report;
  await new Promise((resolve) => setTimeout(resolve, OUTPUT_LAG_MS));
  return { ...report, program: { ...session.state.exit, output: programOutput(session) } };
}

export async function toReport(engine: Engine, title: string, all: Finding[]): Promise<Report> {
  const reported = await Promise.all(all.map((finding) => withExcerpt(engine, finding)));
  return {
    title,
    complete: true,
    findings: reported.filter(({ note }) => !note),
    notes: reported.filter(({ note }) => note),
  };
}

async function watch(session: Session, { timeout, break: place }: RunOptions): Promise<void> {
  const { engine } = session;
  // Whoever attaches to a process without saying how long to wait wants to know what it is doing now.
  const atOnce = session.target.kind === 'attach' && timeout === undefined && !place;
  const deadline = timeout === undefined ? undefined : performance.now() + timeout * 1000;
  if (session.state.status === 'ready') await session.run();
  else if (atOnce && session.stop && !announcedException(session.stop)) return engine.call(explainHang, {});
  for (;;) {
    showProgress('Running');
    if (deadline === undefined) await engine.until(sessionState, (state) => state?.status !== 'running');
    else if (await pauseAfter(session, Math.max(0, Math.ceil(deadline - performance.now())))) {
      await engine.call(explainHang, { afterSeconds: timeout });
      if (session.stop?.info.reason === 'pause') return;
    }
    const { stop } = session;
    if (!stop || announcedException(stop)) return;
    await engine.call(collectFindings, undefined);
    // The breakpoint has answered its question, and a kernel would stop at it in every warp.
    if (stop.info.breakpoint) await session.send(`-break-disable ${quote(stop.info.breakpoint)}`).catch(() => {});
    await session.control.resume('continue');
  }
}

/** Buttons, and the warning about continuing, mean something only in the window. */
async function withExcerpt(engine: Engine, { actions, warning, ...finding }: Finding): Promise<ReportedFinding> {
  const { location } = finding;
  const source = location && (await engine.call(readSource, { file: location.file }).catch(() => undefined));
  const lines = source?.text.replace(/\n$/, '').split(/\r?\n/) ?? [];
  if (!location || location.line > lines.length) return finding;
  const firstLine = Math.max(1, location.line - EXCERPT_REACH);
  const shown = lines.slice(firstLine - 1, location.line + EXCERPT_REACH);
  return { ...finding, excerpt: { firstLine, lines: shown.map((line) => line.slice(0, MAX_EXCERPT_CHARS)) } };
}

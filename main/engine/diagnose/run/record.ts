// Runs a command with no debugger, and gives an account of each of its processes.
import { setTimeout as delay } from 'node:timers/promises';
import { getSystemErrorMap } from 'node:util';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { Account, Recording, RunRecord } from '../../../../protocol/run';
import type { ProgramExit } from '../../../../protocol/session';
import type { LaunchTarget } from '../../../../protocol/target';
import type { Engine } from '../../engine';
import type { Host } from '../../hosts/host';
import { inParallel } from '../../parallel';
import { hasFailed, Journal, type ProcessFacts } from '../../record/journal';
import { prepareRecording, type RecordedLaunch } from '../../record/recorded-launch';
import { writeAccount, writeRun } from '../../record/run-folder';
import { prepareLaunch } from '../../record/standalone';
import { Supervised, type SupervisedOptions } from '../../record/supervised';
import { arrangeFindings } from '../arrange';
import { Accountant, DIAGNOSES_AT_ONCE } from './account';
import type { Debugging } from './sessions';
import { lookAt } from './standing';

export interface RecordOptions extends SupervisedOptions {
  /** The folder in which the run is kept. Without one, its files are gone when this returns. */
  save?: string;
  timeoutSeconds?: number;
  /** Abandons the run. */
  signal?: AbortSignal;
  /** Looks at where the program stands, and ends it. If the reason is a signal's name, the program gets that first. */
  interrupt?: AbortSignal;
  /** A process has failed, and the run goes on. */
  onFailure?(account: Account): void;
  /** The command has ended, and these of its processes have not. */
  onLeftBehind?(pids: number[]): void;
  onLooking?(): void;
}

const POLL_MS = 250;
/** A launcher that ends the job after a failure has usually done so by then. */
const NOTICE_MS = 2000;

export function recordRun(engine: Engine, target: LaunchTarget, options: RecordOptions = {}): Promise<Recording> {
  const body = async (host: Host) => {
    const launch = await prepareLaunch(engine, host, target, options.interrupt ?? options.signal);
    const ownOutput = options.streams?.ownOutput;
    const recorded = await prepareRecording(host, engine.options.root, target, launch, { ...options, ownOutput });
    const { connection, debugger: gdb, sourceFolders } = target;
    return new Recorder(engine, host, { connection, debugger: gdb, sourceFolders }, recorded, options).record();
  };
  return engine.withHost(target.connection, body, options.signal);
}

class Recorder {
  private readonly run: RunRecord;
  private readonly journal: Journal;
  private readonly accountant: Accountant;
  /** Of the processes that have ended, each with the facts that it rests on. */
  private readonly finished = new Map<number, { basis: string; account: Promise<Account> }>();
  /** Of each process that has failed: the size of its dump when last seen, and whether its diagnosis has begun. */
  private readonly failing = new Map<number, { dumpBytes?: number; told?: boolean }>();
  private running = true;
  private toldOfLeft = false;
  private unsaved: string | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly host: Host,
    debugging: Debugging,
    private readonly launch: RecordedLaunch,
    private readonly options: RecordOptions,
  ) {
    this.run = { ...launch.run, timeoutSeconds: options.timeoutSeconds };
    this.journal = new Journal(host, launch.plainFolder);
    this.accountant = new Accountant(engine, host, debugging, this.journal, this.run, options.save !== undefined);
  }

  async record(): Promise<Recording> {
    const { host, run, journal, options } = this;
    options.interrupt?.throwIfAborted();
    if (options.save !== undefined) await writeRun(host, journal.folder, run);
    const program = new Supervised(host, this.launch.command, journal, options);
    const exit = await this.follow(program);
    const accounts = exit ? await this.afterExit(exit) : await this.giveUp(program);
    options.signal?.throwIfAborted();
    Object.assign(run, { endedAt: Date.now(), output: program.output });
    await this.keep(() => writeRun(host, journal.folder, run));
    await host.remove(`${journal.folder}/running`);
    if (this.unsaved) run.unchecked.push(`The saved run is not whole: ${this.unsaved}`);
    return { folder: this.launch.folder, run, accounts: accounts.sort((a, b) => a.pid - b.pid) };
  }

  /** Until the program ends, which gives its exit, or is to be given up. */
  private async follow(program: Supervised): Promise<ProgramExit | undefined> {
    const { timeoutSeconds, interrupt, signal } = this.options;
    const deadline = performance.now() + (timeoutSeconds ?? Infinity) * 1000;
    try {
      for (;;) {
        const exit = await program.exitWithin(Math.min(POLL_MS, deadline - performance.now()), interrupt);
        await this.journal.catchUp();
        signal?.throwIfAborted();
        if (exit) return exit;
        if (interrupt?.aborted || performance.now() >= deadline) return undefined;
        await this.keepUp();
      }
    } finally {
      this.running = false;
    }
  }

  /** Diagnoses each process as it ends or fails, so that little is left for the end, and no failure goes unnoticed. */
  private async keepUp(): Promise<void> {
    const all = [...this.journal.processes.values()];
    for (const facts of all) {
      if (facts.exit) this.engine.background(this.finish(facts));
      await this.watchFailure(facts);
    }
    const endedAt = this.journal.command?.endedAt;
    if (endedAt === undefined || this.toldOfLeft) return;
    const left = await this.stillRunning();
    this.toldOfLeft = left.length > 0;
    if (this.toldOfLeft) this.later(() => this.options.onLeftBehind?.(left.map(({ pid }) => pid)));
  }

  private async watchFailure(facts: ProcessFacts): Promise<void> {
    const { pid, dump, faultedAt, crash, exit, began } = facts;
    const rankFailed = began === 'rank' && hasFailed(exit);
    const earlier = this.failing.get(pid);
    if (earlier?.told || !(dump || faultedAt || crash || rankFailed)) return;
    const dumpBytes = dump ? (await this.host.stat(`${this.journal.folder}/${dump}`))?.size : undefined;
    // A process that makes no further call never hears of its fault, so a dump that has stopped growing counts too.
    const told =
      !dump || faultedAt !== undefined || exit !== undefined || (!!dumpBytes && dumpBytes === earlier?.dumpBytes);
    this.failing.set(pid, { dumpBytes, told });
    if (!told) return;
    const first = exit ? this.finish(facts) : this.accountant.accountOf(facts);
    this.later(async () => {
      const account = await (facts.exit ? this.finish(facts) : first);
      if (this.running) this.options.onFailure?.(account);
    });
    this.engine.background(first);
  }

  private later(tell: () => unknown): void {
    this.engine.background(delay(NOTICE_MS, undefined, { ref: false }).then(() => this.running && tell()));
  }

  private finish(facts: ProcessFacts): Promise<Account> {
    const basis = JSON.stringify([facts, this.journal.roleOf(facts)]);
    const earlier = this.finished.get(facts.pid);
    if (earlier?.basis === basis) return earlier.account;
    const account = Promise.resolve(earlier?.account).then(async () =>
      this.kept(await this.accountant.accountOf(facts)),
    );
    this.finished.set(facts.pid, { basis, account });
    return account;
  }

  private async kept(account: Account): Promise<Account> {
    await this.keep(() => writeAccount(this.host, this.journal.folder, account));
    return account;
  }

  /** The report does not depend on the disk. */
  private async keep(write: () => Promise<void>): Promise<void> {
    if (this.options.save === undefined) return;
    await write().catch((error) => {
      this.unsaved ??= toProblem(error).message.replace(this.journal.folder, this.launch.folder);
    });
  }

  private async stillRunning(): Promise<ProcessFacts[]> {
    const unended = [...this.journal.processes.values()].filter(({ exit, crash }) => !exit && !crash);
    const there = await Promise.all(unended.map(({ pid }) => this.host.stat(`/proc/${pid}/exe`)));
    return unended.filter((_, at) => there[at]);
  }

  private async afterExit(exit: ProgramExit): Promise<Account[]> {
    const { journal, run } = this;
    if (journal.unstarted !== undefined) {
      const [, cause = 'the system refused'] = getSystemErrorMap().get(-journal.unstarted) ?? [];
      if (this.options.save !== undefined) await this.host.remove(this.launch.folder);
      const remedy = 'Run it by hand to see why. A script may name an interpreter that is not there.';
      throw new WarplensError('refused', `${run.command[0]} did not start: ${cause}.`, remedy);
    }
    const { command } = journal;
    if (command) command.exit ??= exit;
    run.exit = command?.exit ?? exit;
    // The supervisor may be heard of before the signal that ended the program and was meant for Warplens too.
    if (this.options.interrupt?.aborted) run.stopped = 'interrupt';
    return Promise.all([...journal.processes.values()].map((facts) => this.finish(facts)));
  }

  private async giveUp(program: Supervised): Promise<Account[]> {
    const { host, run, journal, options } = this;
    const { interrupt, timeoutSeconds } = options;
    run.stopped = interrupt?.aborted ? 'interrupt' : 'timeout';
    run.exit = journal.command?.exit;
    // A launcher that has sent SIGTERM may send SIGKILL in a second, so what is known is written before looking.
    await this.keep(() => writeRun(host, journal.folder, run));
    const running = await this.stillRunning();
    options.onLooking?.();
    const afterSeconds = run.stopped === 'timeout' ? timeoutSeconds : undefined;
    const looked = worthALook(running);
    const looking = inParallel(looked, DIAGNOSES_AT_ONCE, ({ pid }) => lookAt(this.accountant, pid, afterSeconds));
    const accounts = await Promise.all(
      [...journal.processes.values()].map(async (facts) =>
        running.includes(facts) ? this.kept(await this.accountant.accountOf(facts, true)) : this.finish(facts),
      ),
    );
    const looks = await looking;
    await program.end(typeof interrupt?.reason === 'string' ? interrupt.reason : undefined);
    return inParallel(accounts, DIAGNOSES_AT_ONCE, async (account) => {
      const look = looks[looked.findIndex(({ pid }) => pid === account.pid)];
      if (!look) return account;
      const findings = arrangeFindings([account.findings, look.findings]);
      return this.kept({ ...account, findings, standing: look.standing });
    });
  }
}

/** Those that use CUDA, and the ranks that have no such process. Without either, the command itself. */
function worthALook(running: ProcessFacts[]): ProcessFacts[] {
  const withCuda = running.filter(({ logs }) => logs.length > 0);
  const ranks = running.filter(({ began, rank }) => began === 'rank' && !withCuda.some((one) => one.rank === rank));
  const chosen = [...withCuda, ...ranks];
  return chosen.length > 0 ? chosen : running.filter(({ began }) => began === 'command');
}

// What the processes of a recorded run have told of themselves. tracer/journal.c writes it.
import { constants } from 'node:os';
import { posix } from 'node:path';
import { z } from 'zod';
import type { Account } from '../../../protocol/run';
import type { ProgramExit } from '../../../protocol/session';
import { type Rank, rankIn } from '../control/launching/rank';
import type { Host } from '../hosts/host';
import { limited } from '../parallel';

export const JOURNAL = 'journal';
/** A process that handles a signal may take this long to raise it again, and its parent to notice. */
const SENT_MS = 600_000;
const SLICE_BYTES = 2 ** 20;
/** A process's id, and after an exec the number of the program. */
const LOG_NAME = /^\d+(-\d+)?$/;
const DUMP_NAME = /^\d+(-\d+)?\.nvcudmp$/;

const entry = z.object({
  event: z.string(),
  pid: z.number().int().positive(),
  micros: z.number(),
  number: z.number(),
  parent: z.number().optional(),
  group: z.number().optional(),
  target: z.number().optional(),
  program: z.string().optional(),
  file: z.string().regex(LOG_NAME).optional(),
  variables: z.array(z.string()).optional(),
});

export interface Crash {
  signal: string;
  at: number;
  /** It may not be there. */
  core: string;
  /** Its Python stack, in the process's log. */
  site?: number;
}

export interface ProcessFacts
  extends Rank,
    Pick<Account, 'pid' | 'parent' | 'startedAt' | 'endedAt' | 'exit' | 'signalledBy' | 'outOfMemory' | 'logs'> {
  program?: string;
  /** Its process group. */
  group?: number;
  /** What could not be recorded of it, as a sentence. */
  gap?: string;
  /** It began as the command, or with a rank that its parent did not have. */
  began?: 'command' | 'rank';
  dump?: string;
  /** When a call first showed a kernel's fault. */
  faultedAt?: number;
  /** The error that showed it. */
  faultCode?: number;
  /** The signal that ended it. */
  crash?: Crash;
  /** One that its own handler took, and did not put right. */
  handledCrash?: Crash;
}

const signalName = (number: number) =>
  Object.entries(constants.signals).find(([, known]) => known === number)?.[0] ?? `signal ${number}`;

const exitOf = (status: number): ProgramExit =>
  status & 0x7f ? { signal: signalName(status & 0x7f) } : { exitCode: (status >> 8) & 0xff };

export const hasFailed = (exit: ProgramExit | undefined) => Boolean(exit?.signal ?? exit?.exitCode);

function parse(line: string) {
  try {
    return entry.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** Who launches others, and the first process of each rank that does not. */
function surveyRanks(all: ProcessFacts[]) {
  const ranks = all.filter(({ began, rank }) => began === 'rank' && rank !== undefined);
  const parents = new Set(ranks.map(({ parent }) => parent));
  const launchers = new Set(
    all.filter(({ pid, began }) => parents.has(pid) || (began === 'command' && ranks.length > 0)),
  );
  const firsts = new Map(all.toReversed().flatMap((one) => (launchers.has(one) ? [] : [[one.rank, one] as const])));
  return { launchers, firsts };
}

export class Journal {
  readonly processes = new Map<number, ProcessFacts>();
  /** The names of the programs that were started with an environment that lacks Warplens's variables. */
  readonly unwatched = new Set<string>();
  command: ProcessFacts | undefined;
  /** The errno with which the command did not start. */
  unstarted: number | undefined;
  private offset = 0;
  private readonly inTurn = limited(1);
  private readonly changed = new Set<ProcessFacts>();
  private readonly listed = new Set<string>();
  /** By "TARGET SIGNAL": the latest sender. A negative target is a process group. */
  private readonly senders = new Map<string, { pid: number; at: number }>();
  private survey: ReturnType<typeof surveyRanks> | undefined;

  constructor(
    private readonly host: Host,
    readonly folder: string,
  ) {}

  /** Reads what is new, and gives the processes that it is about. */
  catchUp(): Promise<ProcessFacts[]> {
    return this.inTurn(async () => {
      await this.readEntries();
      await this.findFiles();
      const changed = [...this.changed];
      this.changed.clear();
      return changed;
    });
  }

  factsOf(pid: number): ProcessFacts {
    const facts = this.processes.get(pid) ?? { pid, logs: [] };
    this.processes.set(pid, facts);
    this.changed.add(facts);
    this.survey = undefined;
    return facts;
  }

  launchesRanks(facts: ProcessFacts): boolean {
    this.survey ??= surveyRanks([...this.processes.values()]);
    return this.survey.launchers.has(facts);
  }

  roleOf(facts: ProcessFacts): Pick<Account, 'role'> & Rank {
    this.survey ??= surveyRanks([...this.processes.values()]);
    const { pid, began, rank, localRank, worldSize } = facts;
    const known = this.processes.get(pid) ?? facts;
    if (this.survey.launchers.has(known) || rank === undefined)
      return {
        role: began === 'command' ? began : 'child',
        rank: undefined,
        localRank: undefined,
        worldSize: undefined,
      };
    return { role: began ?? (this.survey.firsts.get(rank) === known ? 'rank' : 'child'), rank, localRank, worldSize };
  }

  async removeLogs({ logs }: ProcessFacts): Promise<void> {
    for (const { file } of logs) {
      await this.host.remove(`${this.folder}/${file}`);
      await this.inTurn(async () => this.listed.delete(file));
    }
  }

  private async readEntries(): Promise<void> {
    for (let more = true; more; ) {
      const read = await this.host.read(`${this.folder}/${JOURNAL}`, this.offset, SLICE_BYTES).catch(() => []);
      const bytes = Buffer.from(read);
      const whole = bytes.lastIndexOf('\n') + 1;
      for (const line of bytes.toString('utf8', 0, whole).split('\n')) this.take(line ? parse(line) : undefined);
      this.offset += whole;
      more = whole > 0 && bytes.length === SLICE_BYTES;
    }
  }

  /** The driver tells nobody of a dump, and a full disk may have cut the journal off. */
  private async findFiles(): Promise<void> {
    const names = (await this.host.list(this.folder)).filter((name) => !this.listed.has(name));
    for (const name of names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) {
      this.listed.add(name);
      if (LOG_NAME.test(name)) this.addLog(this.factsOf(Number.parseInt(name, 10)), name);
      if (DUMP_NAME.test(name)) this.factsOf(Number.parseInt(name, 10)).dump = name;
    }
  }

  private addLog({ logs }: ProcessFacts, file: string, startedAt?: number): void {
    const known = logs.find((log) => log.file === file);
    if (known) known.startedAt ??= startedAt;
    else logs.push({ file, startedAt });
  }

  private takeExit(pid: number, status: number, at: number, parent: number | undefined): void {
    const known = this.processes.get(pid);
    const exit = exitOf(status);
    const targets = [pid, -pid, -(known?.group ?? this.processes.get(parent ?? 0)?.group ?? parent ?? pid)];
    const sent = targets.map((target) => this.senders.get(`${target} ${status & 0x7f}`));
    const signalledBy = sent.find((one) => one && one.pid !== pid && at - one.at < SENT_MS)?.pid;
    // A program may kill a child of its own that has nothing to do with CUDA.
    if (known?.exit || (!known && signalledBy !== undefined)) return;
    const facts = this.factsOf(pid);
    Object.assign(facts, { exit, endedAt: at, signalledBy, parent: facts.parent ?? parent });
  }

  private take(told: z.infer<typeof entry> | undefined): void {
    if (!told) return;
    const { event, pid, number, parent, program, file, variables } = told;
    const at = told.micros / 1000;
    if (event === 'unstarted') this.unstarted = number;
    if (event === 'sent') this.senders.set(`${told.target} ${number}`, { pid, at });
    if (event === 'exit') this.takeExit(pid, number, at, parent);
    if (event === 'unwatched' && program) this.unwatched.add(posix.basename(program));
    if (['sent', 'exit', 'unwatched'].includes(event)) return;
    const facts = this.factsOf(pid);
    facts.parent ??= parent;
    if (variables) {
      // Ids come round again.
      if (facts.exit && !hasFailed(facts.exit)) {
        const logs = facts.logs.filter((log) => this.listed.has(log.file));
        Object.assign(facts, { exit: undefined, endedAt: undefined, parent, logs });
      }
      facts.group = told.group;
      const rank = rankIn(Object.fromEntries(variables.map((variable) => variable.split('='))));
      if (rank.rank !== undefined) Object.assign(facts, rank);
      facts.startedAt ??= at;
      // Until its exec, the command is a copy of the supervisor.
      if (event !== 'command') facts.program = program?.replace(/ \(deleted\)$/, '');
    }
    if (event === 'command' || event === 'rank') facts.began ??= event;
    if (event === 'command') this.command = facts;
    if (event === 'log' && file) this.addLog(facts, file, at);
    if (event === 'failure' && !facts.faultedAt) Object.assign(facts, { faultedAt: at, faultCode: number });
    if (event === 'crash') facts.crash = { signal: signalName(number), at, core: `${pid}.core` };
    if (event === 'signal') facts.handledCrash = { signal: signalName(number), at, core: `${pid}.handled.core` };
    if (event === 'python') Object.assign(facts.crash ?? facts.handledCrash ?? {}, { site: number });
    if (event === 'recovered') facts.handledCrash = undefined;
  }
}

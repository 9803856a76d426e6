// What the processes of a recorded run have told of themselves. tracer/journal.c writes it.
import { constants } from 'node:os';
import { z } from 'zod';
import type { Account } from '../../../protocol/run';
import type { ProgramExit } from '../../../protocol/session';
import { type Rank, rankIn } from '../control/launching/rank';
import type { Host } from '../hosts/host';

export const JOURNAL = 'journal';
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
  program: z.string().optional(),
  file: z.string().regex(LOG_NAME).optional(),
  variables: z.array(z.string()).optional(),
});

export interface Crash {
  signal: string;
  at: number;
  /** It may not be there. */
  core: string;
}

export interface ProcessFacts
  extends Rank,
    Pick<Account, 'pid' | 'parent' | 'startedAt' | 'endedAt' | 'exit' | 'logs'> {
  program?: string;
  /** It began as the command, or with a rank that its parent did not have. */
  began?: 'command' | 'rank';
  dump?: string;
  /** When a call first showed a kernel's fault. */
  faultedAt?: number;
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

export class Journal {
  readonly processes = new Map<number, ProcessFacts>();
  /** The errno with which the command did not start. */
  unstarted: number | undefined;
  private offset = 0;

  constructor(
    private readonly host: Host,
    readonly folder: string,
  ) {}

  get command(): ProcessFacts | undefined {
    return [...this.processes.values()].find(({ began }) => began === 'command');
  }

  /** Reads what is new. Logs and dumps are found by their names too, since a full disk may have cut the journal off. */
  async catchUp(): Promise<void> {
    const { host, folder } = this;
    for (let more = true; more; ) {
      const bytes = Buffer.from(await host.read(`${folder}/${JOURNAL}`, this.offset, SLICE_BYTES).catch(() => []));
      const whole = bytes.lastIndexOf('\n') + 1;
      for (const line of bytes.toString('utf8', 0, whole).split('\n')) this.take(line ? parse(line) : undefined);
      this.offset += whole;
      more = whole > 0 && bytes.length === SLICE_BYTES;
    }
    const names = (await host.list(folder)).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
    for (const name of names) {
      if (LOG_NAME.test(name)) this.addLog(this.factsOf(Number.parseInt(name, 10)), name);
      if (DUMP_NAME.test(name)) this.factsOf(Number.parseInt(name, 10)).dump = name;
    }
  }

  factsOf(pid: number): ProcessFacts {
    const facts = this.processes.get(pid) ?? { pid, logs: [] };
    this.processes.set(pid, facts);
    return facts;
  }

  /** A rank is the first process with its number that is not itself the launcher of others. */
  roleOf(facts: ProcessFacts): Pick<Account, 'role'> & Rank {
    const all = [...this.processes.values()];
    const isRank = ({ began, rank }: ProcessFacts) => began === 'rank' && rank !== undefined;
    const launches = (one: ProcessFacts) =>
      all.some((other) => other !== one && isRank(other) && (one.began === 'command' || other.parent === one.pid));
    const { began, rank, localRank, worldSize } = facts;
    if (launches(facts) || rank === undefined) return { role: began === 'command' ? began : 'child' };
    const first = all.find((one) => one.rank === rank && !launches(one));
    return { role: began ?? (first === facts ? 'rank' : 'child'), rank, localRank, worldSize };
  }

  private addLog({ logs }: ProcessFacts, file: string, startedAt?: number): void {
    const known = logs.find((log) => log.file === file);
    if (known) known.startedAt ??= startedAt;
    else logs.push({ file, startedAt });
  }

  private take(told: z.infer<typeof entry> | undefined): void {
    if (!told) return;
    const { event, pid, number, parent, program, file, variables } = told;
    const at = told.micros / 1000;
    if (event === 'unstarted') this.unstarted = number;
    const facts = this.factsOf(pid);
    facts.parent ??= parent;
    if (variables) {
      // Ids come round again.
      if (facts.exit && !hasFailed(facts.exit)) Object.assign(facts, { exit: undefined, endedAt: undefined, parent });
      const rank = rankIn(Object.fromEntries(variables.map((variable) => variable.split('='))));
      if (rank.rank !== undefined) Object.assign(facts, rank);
      facts.startedAt ??= at;
      // Until its exec, the command is a copy of the supervisor.
      if (event !== 'command') facts.program = program?.replace(/ \(deleted\)$/, '');
    }
    if (event === 'command' || event === 'rank') facts.began ??= event;
    if (event === 'log' && file) this.addLog(facts, file, at);
    if (event === 'failure') facts.faultedAt ??= at;
    if (event === 'crash') facts.crash = { signal: signalName(number), at, core: `${pid}.core` };
    if (event === 'signal') facts.handledCrash = { signal: signalName(number), at, core: `${pid}.handled.core` };
    if (event === 'recovered') facts.handledCrash = undefined;
    if (event === 'exit' && !facts.exit) Object.assign(facts, { exit: exitOf(number), endedAt: at });
  }
}

// The accounts of a run that is under way. Each is made once for the facts that it rests on, and saved at once.
import { toProblem } from '../../../../protocol/errors';
import type { Account } from '../../../../protocol/run';
import { inParallel } from '../../parallel';
import type { Journal, ProcessFacts } from '../../record/journal';
import { writeAccount } from '../../record/run-folder';
import { type Accountant, DIAGNOSES_AT_ONCE } from './account';

export class Accounts {
  /** Why something could not be saved. */
  unsaved: string | undefined;
  private readonly made = new Map<ProcessFacts, { basis: string; account: Promise<Account> }>();

  constructor(
    private readonly accountant: Accountant,
    private readonly journal: Journal,
    private readonly saves: boolean,
  ) {}

  /** Those that may still be running. */
  unended(): ProcessFacts[] {
    return [...this.journal.processes.values()].filter((facts) => !facts.exit && !this.made.has(facts));
  }

  ofEnded(facts: ProcessFacts): Promise<Account> {
    return this.make(facts, JSON.stringify(facts), async () => {
      const account = await this.accountant.accountOf(facts);
      const isDone =
        facts.exit?.exitCode === 0 && !facts.began && !facts.dump && account.findings.every(({ note }) => note);
      // A job of days may start one short process after another.
      if (isDone && !this.saves) await this.journal.removeLogs(facts);
      return account;
    });
  }

  /** Of a process that Warplens is about to end. How it ends is of no interest. */
  ofStopped(facts: ProcessFacts): Promise<Account> {
    const { dump, faultedAt, crash } = facts;
    const running = { ...facts, exit: undefined, endedAt: undefined, signalledBy: undefined };
    return this.make(facts, JSON.stringify([dump, faultedAt, crash]), () => this.accountant.accountOf(running, true));
  }

  amend(facts: ProcessFacts, account: Account): Promise<Account> {
    return this.make(facts, `amended ${account.role} ${account.rank}`, async () => account);
  }

  /** Of every process. Only now is it known which were launchers. */
  async all(): Promise<Account[]> {
    const all = await inParallel([...this.journal.processes.values()], DIAGNOSES_AT_ONCE, async (facts) => {
      const stopped = (await this.made.get(facts)?.account)?.stopped;
      const account = await ((stopped && this.made.get(facts)?.account) || this.ofEnded(facts));
      const role = this.journal.roleOf(facts);
      return role.role === account.role && role.rank === account.rank
        ? account
        : this.amend(facts, { ...account, ...role });
    });
    return all.sort((a, b) => a.pid - b.pid);
  }

  /** The report does not depend on the disk. */
  async save(write: () => Promise<void>): Promise<void> {
    if (!this.saves) return;
    await write().catch((error) => {
      this.unsaved ??= toProblem(error).message;
    });
  }

  private make(facts: ProcessFacts, basis: string, diagnose: () => Promise<Account>): Promise<Account> {
    const earlier = this.made.get(facts);
    if (earlier?.basis === basis) return earlier.account;
    const { host, folder } = this.accountant;
    const account = Promise.allSettled([earlier?.account]).then(async () => {
      const made = await diagnose();
      await this.save(() => writeAccount(host, folder, made));
      return made;
    });
    this.made.set(facts, { basis, account });
    return account;
  }
}

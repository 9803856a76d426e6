import { type Finding, type FindingsState, findingsState } from '../../../protocol/findings';
import type { Session } from '../control/session';
import { arrangeFindings } from './arrange';

/** The findings of one session, from every feature. */
export class SessionFindings {
  private readonly byOwner = new Map<string, Finding[]>();
  private readonly work = new Map<Promise<unknown>, string>();

  constructor(private readonly session: Session) {}

  get state(): FindingsState {
    // By name, so that the list does not depend on who was quicker.
    const owners = [...this.byOwner.keys()].sort().map((owner) => this.byOwner.get(owner) ?? []);
    return { findings: arrangeFindings(owners), pending: [...new Set(this.work.values())] };
  }

  /** Replaces what this owner has posted before. */
  post(owner: string, findings: Finding[]): void {
    if (findings.length === 0 && !this.byOwner.get(owner)?.length) return;
    this.byOwner.set(owner, findings);
    this.publish();
  }

  /**
   * Work that may post. The window shows `activity` meanwhile, and `warplens report` waits for it, so call this
   * directly in the listener of the `stopped` or `exited` event that starts the work.
   */
  track(activity: string, work: Promise<unknown>): void {
    const done = () => {
      this.work.delete(work);
      this.publish();
    };
    this.work.set(work, activity);
    this.session.background(work.finally(done));
    this.publish();
  }

  /** The findings, once no work is pending. */
  async collect(): Promise<Finding[]> {
    while (this.work.size > 0) await Promise.allSettled(this.work.keys());
    return this.state.findings;
  }

  private publish(): void {
    this.session.publish(findingsState, this.state);
  }
}

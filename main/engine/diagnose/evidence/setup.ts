import type { Finding } from '../../../../protocol/findings';
import { sessionState } from '../../../../protocol/session';
import type { Session } from '../../control/session';
import { describeVersions, driverChecks } from '../doctor/checks';
import { readDeviceCode } from '../doctor/device-code';
import { type Machine, probeMachine } from '../doctor/machine';
import type { SessionFindings } from '../findings';
import { debuggingOff, type SetupEvidence } from '../rules/debugging-off';

export const MAX_QUOTE_CHARS = 400;

/** What is known of a live session's GPU set-up. The machine is probed only when something needs explaining. */
export class Setup {
  /** Why GPU code cannot be debugged, once that is known. */
  off: Finding | undefined;
  /** Whether the program has loaded the driver, and the runtime as a shared library. */
  readonly loaded = { driver: false, runtime: false };
  private heard: SetupEvidence['heard'];
  private probed: Promise<Machine> | undefined;
  private read: ReturnType<typeof readDeviceCode> | undefined;

  constructor(
    private readonly session: Session,
    private readonly posted: SessionFindings,
  ) {}

  machine() {
    this.probed ??= probeMachine(this.session.host);
    return this.probed;
  }

  deviceCode() {
    const { host, driver } = this.session;
    this.read ??= driver.file ? readDeviceCode(host, driver.file).catch(() => undefined) : Promise.resolve(undefined);
    return this.read;
  }

  hear({ cause, text }: NonNullable<SetupEvidence['heard']>): void {
    if (this.heard) return;
    this.heard = { cause, text: text.slice(0, MAX_QUOTE_CHARS) };
    this.posted.track('Checking the GPU set-up', this.examine());
  }

  /** For a program that is known to want the GPU. Posts the finding if there is one. */
  async examine(): Promise<void> {
    const machine = await this.machine();
    // cuda-gdb may have spoken before it told its version.
    await this.session.until(sessionState, (state) => state?.debugger || state?.status !== 'starting');
    const problems = driverChecks(machine).filter(({ status }) => status === 'problem');
    // The program may bring its own library path, so a driver that it has loaded is there whatever the probe says.
    const faults = this.loaded.driver && !this.heard ? problems.filter(({ name }) => name === 'WSL') : problems;
    const versions = describeVersions(machine, this.session.state.debugger?.version);
    this.off = debuggingOff({ heard: this.heard, faults, versions });
    this.posted.post('setup', this.off ? [this.off] : []);
  }
}

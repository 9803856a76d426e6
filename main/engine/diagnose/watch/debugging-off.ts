import type { Finding } from '../../../../protocol/findings';
import { sessionState } from '../../../../protocol/session';
import { attached } from '../../attached';
import { decodeDebuggingOff } from '../../backends/cuda-gdb/messages';
import type { Session } from '../../control/session';
import { describeVersions, driverChecks } from '../doctor/checks';
import { readDeviceCode } from '../doctor/device-code';
import { type Machine, probeMachine } from '../doctor/machine';
import { sessionFindings } from '../findings';
import { debuggingOff, type SetupEvidence } from '../rules/debugging-off';

const MAX_QUOTE_CHARS = 400;

/** What is known of a live session's GPU set-up. The machine is probed only when something needs explaining. */
class Setup {
  /** Why GPU code cannot be debugged, once that is known. */
  off: Finding | undefined;
  /** Whether the program has loaded the driver, and the runtime as a shared library. */
  readonly loaded = { driver: false, runtime: false };
  private heard: SetupEvidence['heard'];
  private probed: Promise<Machine> | undefined;
  private read: ReturnType<typeof readDeviceCode> | undefined;

  constructor(private readonly session: Session) {}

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
    sessionFindings(this.session).track('Checking the GPU set-up', this.examine());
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
    sessionFindings(this.session).post('setup', this.off ? [this.off] : []);
  }
}

export const setupOf = attached((session: Session) => new Setup(session));

/** cuda-gdb runs a program to a clean exit even when it cannot see the GPU, with a line of warning at most. */
export function watchForDebuggingOff(session: Session): void {
  if (!session.state.abilities.live) return;
  const setup = setupOf(session);
  const posted = sessionFindings(session);

  session.gdb.on('libraryLoaded', ({ path }) => noteLibrary(path));
  session.gdb.on('message', (message) => {
    // While stopped, such words answer something that the user asked.
    if (message.kind === 'debugging-off' && session.state.status !== 'stopped') setup.hear(message);
  });

  function noteLibrary(path = ''): void {
    if (/\/libcudart\b[^/]*$/.test(path)) setup.loaded.runtime = true;
    if (setup.loaded.driver || !/\/libcuda\.so[.\d]*$/.test(path) || path.includes('/stubs/')) return;
    setup.loaded.driver = true;
    if (path.startsWith('/usr/lib/wsl/') || setup.off) posted.track('Checking the GPU set-up', setup.examine());
  }

  session.on('terminal', ({ output }) => {
    let recent = '';
    output.on('data', (chunk) => {
      recent = recent.slice(-MAX_QUOTE_CHARS) + chunk;
      const message = decodeDebuggingOff(recent);
      // The driver prints only this one itself. The others would be the program's own words.
      if (message?.cause === 'no-back-end') setup.hear(message);
    });
  });

  const checkForDriver = async () => {
    if (setup.loaded.runtime || (await setup.deviceCode())?.images.length) await setup.examine();
  };
  session.on('exited', () => {
    if (!setup.loaded.driver) posted.track('Checking the GPU set-up', checkForDriver());
  });
}

import type { Check } from '../../../../protocol/doctor';
import type { Finding } from '../../../../protocol/findings';
import { sessionState } from '../../../../protocol/session';
import { attached } from '../../attached';
import type { Session } from '../../control/session';
import { describeVersions, driverChecks } from '../doctor/checks';
import { readDeviceCode } from '../doctor/device-code';
import { type Machine, probeMachine } from '../doctor/machine';
import { sessionFindings } from '../findings';

interface Symptom {
  words: RegExp;
  cause: string;
  advice: string;
}

/** The driver prints this one itself, on the program's terminal. */
const NO_BACK_END: Symptom = {
  words: /Could not find CUDA Debugger back-end/,
  cause: 'the driver cannot find its debugger back-end, libcudadebugger.so.1',
  advice: "Install libcudadebugger of the driver's own version; in a container, update the NVIDIA Container Toolkit.",
};

const SYMPTOMS: Symptom[] = [
  NO_BACK_END,
  {
    words: /Incompatible CUDA driver version|CUDA driver is not compatible|CUDBG_ERROR_INCOMPATIBLE_API/,
    cause: 'this cuda-gdb does not fit the driver',
    advice: "Use a cuda-gdb of the driver's CUDA version, or update the driver.",
  },
  {
    words: /DEVICES_WATCHDOGGED|X is running on all devices/,
    cause: 'the GPU drives a display and cannot be halted',
    advice: 'Pick another GPU with CUDA_VISIBLE_DEVICES, or debug over ssh with the desktop stopped.',
  },
  {
    // Those left out are about one read that failed.
    words:
      /CUDBG_ERROR_(?!MISSING_DATA|ADDRESS_|MEMORY_MAPPING|INVALID_(MEMORY|ADDRESS|COORDINATES|LANE|WARP|SM|GRID|CALL))[A-Z]|\[CUDA Debugging is disabled\]|CUDA driver (initialization failed|failed initialization)|CUDA Debugger API failed/,
    cause: "the driver's debugger interface has failed",
    advice:
      "Check that the GPU has free memory, that no other debugger or profiler is using it, and that cuda-gdb is of the driver's CUDA version.",
  },
];

const MAX_QUOTE_CHARS = 400;

/** What is known of a live session's GPU set-up. The machine is probed only when something needs explaining. */
class Setup {
  /** Why GPU code cannot be debugged, once that is known. */
  off: Finding | undefined;
  /** Whether the program has loaded the driver, and the runtime as a shared library. */
  readonly loaded = { driver: false, runtime: false };
  private heard: { symptom: Symptom; line: string } | undefined;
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

  hear(words: string, symptoms: Symptom[]): void {
    const symptom = this.heard ? undefined : symptoms.find((candidate) => candidate.words.test(words));
    if (!symptom) return;
    const line = words.split('\n').find((candidate) => symptom.words.test(candidate)) ?? words;
    this.heard = { symptom, line: line.trim().slice(0, MAX_QUOTE_CHARS) };
    sessionFindings(this.session).track('Checking the GPU set-up', this.examine());
  }

  /** For a program that is known to want the GPU. Posts the finding if there is one. */
  async examine(): Promise<void> {
    const machine = await this.machine();
    // cuda-gdb may have spoken before it told its version.
    await this.session.engine.until(sessionState, (state) => state?.debugger || state?.status !== 'starting');
    const problems = driverChecks(machine).filter(({ status }) => status === 'problem');
    // The program may bring its own library path, so a driver that it has loaded is there whatever the probe says.
    const faults = this.loaded.driver && !this.heard ? problems.filter(({ name }) => name === 'WSL') : problems;
    this.off = debuggingOff(this.heard, faults, describeVersions(machine, this.session.state.debugger?.version));
    sessionFindings(this.session).post('setup', this.off ? [this.off] : []);
  }
}

export const setupOf = attached((session: Session) => new Setup(session));

function debuggingOff(heard: Setup['heard'], faults: Check[], versions: string): Finding | undefined {
  const [fault] = faults;
  if (!heard && !fault) return undefined;
  const cause =
    heard && fault?.name !== 'WSL'
      ? `GPU debugging is off: ${heard.symptom.cause}.`
      : `GPU debugging is off. ${fault?.detail}`;
  return {
    kind: 'other',
    summary: `${cause} Versions: ${versions}`,
    advice: (fault?.name === 'WSL' ? fault.fix : (heard?.symptom.advice ?? fault?.fix)) ?? '',
    evidence: [...(heard ? [`The run printed: ${heard.line}`] : []), ...faults.map(({ detail }) => detail)],
    actions: [{ label: 'Run the doctor', command: 'doctor.open' }],
  };
}

/** cuda-gdb runs a program to a clean exit even when it cannot see the GPU, with a line of warning at most. */
export function watchForDebuggingOff(session: Session): void {
  if (!session.state.abilities.live) return;
  const setup = setupOf(session);
  const posted = sessionFindings(session);

  session.gdb.on('libraryLoaded', ({ path }) => noteLibrary(path));
  session.gdb.on('text', ({ text }) => {
    // While stopped, such words answer something that the user asked; a numbered line is the program's own source.
    if (session.state.status !== 'stopped' && !/^\d+\t/.test(text)) setup.hear(text, SYMPTOMS);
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
      setup.hear(recent, [NO_BACK_END]);
    });
  });

  const checkForDriver = async () => {
    if (setup.loaded.runtime || (await setup.deviceCode())?.images.length) await setup.examine();
  };
  session.on('exited', () => {
    if (!setup.loaded.driver) posted.track('Checking the GPU set-up', checkForDriver());
  });
}

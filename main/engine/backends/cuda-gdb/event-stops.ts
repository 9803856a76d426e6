import type { BreakEvents } from '../../../../protocol/breakpoints';
import type { CudaGdb } from './cuda-gdb';

/** What cuda-gdb does at a failed CUDA call. `ignore` prints a warning. */
export type OnFailedCall = 'stop' | 'ignore' | 'hide';

const LAUNCH = 'cuda break_on_launch';
const FAILURES = 'cuda api_failures';

/**
 * The one owner of the settings that stop the program at a kernel launch and at a failed call. What the user has
 * chosen, with a box or in the console, comes first; where that leaves room, Warplens stops the program for itself.
 */
export class EventStops {
  private readonly chosen = new Map<string, string>();
  /** As cuda-gdb has them. */
  private readonly current = new Map<string, string>();

  constructor(
    private readonly gdb: CudaGdb,
    private readonly onChange: (user: BreakEvents) => void,
  ) {
    gdb.on('settingChanged', (name, value) => {
      if (name !== LAUNCH && name !== FAILURES) return;
      this.current.set(name, value);
      this.note(name, value);
    });
  }

  get user(): BreakEvents {
    return {
      kernelLaunch: (this.chosen.get(LAUNCH) ?? 'none') !== 'none',
      apiError: this.chosen.get(FAILURES)?.startsWith('stop') ?? false,
    };
  }

  /** The user's choice. Unless `send` is false, the program must not be running. */
  async choose(event: keyof BreakEvents, choice: boolean | OnFailedCall, send = true): Promise<void> {
    const [name, on, off] = event === 'apiError' ? [FAILURES, 'stop', 'ignore'] : [LAUNCH, 'application', 'none'];
    const value = choice === true ? on : choice || off;
    if (send) await this.set(name, value);
    this.note(name, value);
  }

  /** Returns false where the user's choice stands instead. */
  onFailedCall(wanted: OnFailedCall): boolean {
    if (this.user.apiError || this.chosen.get(FAILURES) === 'hide') return false;
    this.set(FAILURES, wanted).catch(() => {});
    return true;
  }

  /** With false, it is as the user has chosen again. */
  stopAtNextLaunch(wanted: boolean): Promise<void> {
    return this.set(LAUNCH, wanted ? 'application' : (this.chosen.get(LAUNCH) ?? 'none'));
  }

  private note(name: string, value: string): void {
    this.chosen.set(name, value);
    this.onChange(this.user);
  }

  private async set(name: string, value: string): Promise<void> {
    if (this.current.get(name) === value) return;
    this.current.set(name, value);
    await this.gdb.send(`-gdb-set ${name} ${value}`).catch((error) => {
      this.current.delete(name);
      throw error;
    });
  }
}

import type { Host } from '../hosts/host';
import { procFile } from '../hosts/proc';

/** A large process takes this long to end. */
const RECENT_MS = 10_000;

/** Follows Linux's count of the processes of our control group that it has killed to free memory. */
export class MemoryKills {
  private file: string | undefined;
  private count: number | undefined;
  /** When each kill was noticed that has not been put down to a process. */
  private unclaimed: number[] = [];

  constructor(private readonly host: Host) {}

  async catchUp(): Promise<void> {
    this.file ??= await this.find();
    const bytes = await this.host.read(this.file, 0, 4096).catch(() => []);
    const count = Number(/^oom_kill (\d+)$/m.exec(Buffer.from(bytes).toString())?.[1] ?? this.count ?? 0);
    for (let kill = this.count ?? count; kill < count; kill++) this.unclaimed.push(performance.now());
    this.count = count;
  }

  /** Whether one accounts for a SIGKILL that has just been seen. */
  claim(): boolean {
    this.unclaimed = this.unclaimed.filter((at) => performance.now() - at < RECENT_MS);
    return this.unclaimed.shift() !== undefined;
  }

  private async find(): Promise<string> {
    const groups = await procFile(this.host, 'self', 'cgroup');
    const first = /^\d+:memory:(.*)$/m.exec(groups)?.[1];
    if (first) return `/sys/fs/cgroup/memory${first}/memory.oom_control`;
    // Only groups whose memory is controlled have the file.
    const names = (/^0::(.*)$/m.exec(groups)?.[1] ?? '').split('/');
    for (; names.length > 1; names.pop()) {
      const file = `/sys/fs/cgroup${names.join('/')}/memory.events`;
      if (await this.host.stat(file)) return file;
    }
    return '/sys/fs/cgroup/memory.events';
  }
}

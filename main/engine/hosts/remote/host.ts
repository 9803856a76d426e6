import { constants } from 'node:fs';
import { WarplensError } from '../../../../protocol/errors';
import type { Command, FileInfo, Host, HostProcess } from '../host';
import { openRelayedTerminal } from '../relayed-terminal';
import type { Greeting, Link } from './link';
import { spawnRemote } from './process';

/** cuda-gdb's replies wait behind the slices that are under way, so few are. Together they fill ssh's 2 MiB window. */
const SLICE_BYTES = 2 ** 19;
const SLICES_AT_ONCE = 4;

/** One user of a link, with processes and a scratch folder of its own. */
export class RemoteHost implements Host {
  readonly local = false;
  private readonly children = new Set<HostProcess>();
  private scratchFolder: Promise<string> | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    readonly label: string,
    private readonly link: Link,
    private readonly greeting: Greeting,
    private readonly release: () => void,
  ) {}

  async context() {
    return { env: this.greeting.env, cwd: this.greeting.cwd };
  }

  spawn(command: Command): HostProcess {
    const ended = { program: 'sh', args: ['-c', 'echo the session has ended >&2; exit 127'] };
    const child = spawnRemote(this.link, this.closing ? ended : command, this.greeting.env);
    this.children.add(child);
    void child.exited.then(() => this.children.delete(child));
    return child;
  }

  async signal(pid: number, signal: string) {
    if (Math.abs(pid) > 1) await this.ask('kill', '-s', signal.replace(/^SIG/, ''), '--', pid);
  }

  openTerminal() {
    return openRelayedTerminal(this);
  }

  async stat(path: string): Promise<FileInfo | undefined> {
    const [mode, size, seconds, executable] = (await this.ask('wl_stat', path)).text?.split(/\s/) ?? [];
    if (!mode || !seconds) return undefined;
    const type = Number.parseInt(mode, 16) & constants.S_IFMT;
    return {
      kind: type === constants.S_IFREG ? 'file' : type === constants.S_IFDIR ? 'folder' : 'other',
      size: Number(size),
      // The locale may write a comma.
      modifiedMs: Math.round(Number(seconds.replace(',', '.')) * 1000),
      executable: Boolean(executable),
    };
  }

  async realPath(path: string) {
    return (await this.ask('realpath', '-e', '--', path)).text?.slice(0, -1);
  }

  async list(folder: string) {
    const names = (await this.ask('wl_list', folder)).text?.split('/') ?? [];
    return names.filter((name) => !['', '.', '..'].includes(name));
  }

  async read(path: string, offset: number, length: number) {
    const slices: Buffer[] = [];
    let wanted = length;
    let next = 0;
    const readSlice = async () => {
      const start = next;
      const count = Math.min(SLICE_BYTES, wanted - start);
      next += SLICE_BYTES;
      const { status, payload } = await this.link.request('wl_read', path, offset + start, count);
      if (status !== 0) {
        wanted = 0;
        const cause = payload.length > 0 && payload.length < 80 ? payload.toString() : 'the system refused';
        const message = `${path} cannot be read on ${this.label}: ${cause}.`;
        throw new WarplensError(status === 2 ? 'not-found' : 'storage', message, 'Check the path and its permissions.');
      }
      slices[start / SLICE_BYTES] = payload;
      if (payload.length < count) wanted = Math.min(wanted, start + payload.length);
    };
    const readOn = async () => {
      while (next < wanted) await readSlice();
    };
    await Promise.all(Array.from({ length: SLICES_AT_ONCE }, readOn));
    // Callers lay typed arrays over the result, so it must not be a piece of Node's pool.
    const bytes = Buffer.allocUnsafeSlow(wanted);
    for (let start = 0; start < wanted; start += SLICE_BYTES) slices[start / SLICE_BYTES]?.copy(bytes, start);
    return bytes;
  }

  async write(path: string, data: Uint8Array | string, options?: { executable?: boolean }) {
    const bytes = Buffer.from(data);
    const check = ({ complaint }: { complaint?: string }) => {
      if (complaint === undefined) return;
      const remedy = 'Check the folder, its permissions and the free space.';
      throw new WarplensError('storage', `${path} cannot be written on ${this.label}.`, remedy, complaint);
    };
    for (let start = 0; start === 0 || start < bytes.length; start += SLICE_BYTES)
      check(await this.ask('wl_write', path, start, bytes.toString('base64', start, start + SLICE_BYTES)));
    if (options?.executable) check(await this.ask('chmod', '+x', '--', path));
  }

  async rename(from: string, to: string) {
    const { complaint } = await this.ask('mv', '-fT', '--', from, to);
    if (complaint === undefined) return;
    const message = `${to} cannot be written on ${this.label}.`;
    throw new WarplensError('storage', message, 'Check the folder and its permissions.', complaint);
  }

  async remove(path: string) {
    await this.ask('rm', '-rf', '--', path);
  }

  scratch() {
    if (this.closing) return Promise.reject(new WarplensError('stale', 'The session has ended.'));
    this.scratchFolder ??= this.ask('mktemp', '-d', `${this.greeting.root}.XXXXXX`).then(({ text, complaint }) => {
      if (text) return text.trim();
      const message = `No temporary folder can be made on ${this.label}.`;
      throw new WarplensError('storage', message, 'Free some space there.', complaint);
    });
    return this.scratchFolder;
  }

  close() {
    this.closing ??= this.cleanUp().finally(this.release);
    return this.closing;
  }

  private async cleanUp(): Promise<void> {
    for (const child of this.children) child.kill();
    await Promise.all([...this.children].map((child) => child.exited));
    // Without a link, the far side removes the folder by itself.
    await this.scratchFolder?.then((folder) => this.remove(folder)).catch(() => {});
  }

  private async ask(...command: (string | number)[]): Promise<{ text?: string; complaint?: string }> {
    const { status, payload } = await this.link.request('wl_ask', ...command);
    return status === 0 ? { text: payload.toString() } : { complaint: payload.toString().trim() };
  }
}

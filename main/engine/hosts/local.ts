import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { PassThrough } from 'node:stream';
import { WarplensError } from '../../../protocol/errors';
import type { Command, FileInfo, Host, HostProcess, HostTerminal, ProcessExit } from './host';
import { launcherSocket } from './launcher-socket';
import { openLocalTerminal } from './local-terminal';
import { openRelayedTerminal } from './relayed-terminal';
import { makeScratchFolder } from './scratch';

/** Chromium leaves descriptors open across exec, and Node.js closes none. Only bash can close those above 9. */
const CLOSE_DESCRIPTORS =
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the shell's
  'for fd in /proc/self/fd/*; do fd=${fd##*/}; [ "$fd" -gt 2 ] && [ "$fd" != "$PMI_FD" ] && eval "exec $fd>&-"; done; exec -- "$@"';

/** A grandchild can hold the pipes open for ever; wait this long for the last output after the exit. */
const DRAIN_MS = 250;

export class LocalHost implements Host {
  readonly label = 'this machine';
  readonly local = true;
  private readonly children = new Set<HostProcess>();
  private readonly terminals = new Set<HostTerminal>();
  private scratchFolder: Promise<string> | undefined;
  private closed = false;

  constructor(
    private readonly env: Record<string, string>,
    private readonly cwd: string,
  ) {}

  async context() {
    return { env: this.env, cwd: this.cwd };
  }

  spawn({ program, args = [], cwd = this.cwd, env = {} }: Command, { keepTerminal = false } = {}): HostProcess {
    const merged = Object.entries({ ...this.env, ...env }).filter(
      (entry): entry is [string, string] => entry[1] !== null,
    );
    const closesDescriptors = process.versions.electron !== undefined && existsSync('/bin/bash');
    const stdout = new PassThrough();
    const stderr = new PassThrough();
    const stdin = new PassThrough();
    let child: ChildProcess | undefined;
    const exited = new Promise<ProcessExit>((resolve) => {
      const fail = (error: Error) => {
        stdout.end();
        stderr.end(`${program}: ${error.message}\n`);
        setImmediate(resolve, { code: 127 });
      };
      try {
        if (this.closed) throw new Error('the session has ended');
        const stdio: StdioOptions = ['pipe', 'pipe', 'pipe', ...launcherSocket(this.env)];
        const options = { stdio, cwd, env: Object.fromEntries(merged), detached: !keepTerminal };
        child = closesDescriptors
          ? spawn('/bin/bash', ['--norc', '-p', '-c', CLOSE_DESCRIPTORS, 'warplens', program, ...args], options)
          : spawn(program, args, options);
      } catch (error) {
        fail(error as Error);
        return;
      }
      child.on('error', fail);
      if (child.pid === undefined) return;
      child.stdout?.pipe(stdout);
      child.stderr?.pipe(stderr);
      if (child.stdin) stdin.pipe(child.stdin).on('error', () => {});
      child.on('exit', (code, signal) => {
        const finish = () => resolve(signal ? { signal } : { code: code ?? 0 });
        const timer = setTimeout(finish, DRAIN_MS);
        child?.on('close', () => {
          clearTimeout(timer);
          setImmediate(finish);
        });
      });
    });
    const kill = () => {
      if (child?.pid && this.children.has(spawned)) sendSignal(keepTerminal ? child.pid : -child.pid, 'SIGKILL');
    };
    const spawned = { pid: child?.pid, stdout, stderr, stdin, exited, kill };
    this.children.add(spawned);
    void exited.then(() => this.children.delete(spawned));
    return spawned;
  }

  async signal(pid: number, signal: NodeJS.Signals) {
    if (pid > 1) sendSignal(pid, signal);
  }

  async openTerminal(): Promise<HostTerminal> {
    const terminal = openLocalTerminal() ?? (await openRelayedTerminal(this));
    this.terminals.add(terminal);
    return terminal;
  }

  async stat(path: string): Promise<FileInfo | undefined> {
    const stats = await fs.stat(path).catch(() => undefined);
    if (!stats) return undefined;
    const kind = stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other';
    return { kind, size: stats.size, modifiedMs: stats.mtimeMs, executable: (stats.mode & 0o111) !== 0 };
  }

  realPath(path: string) {
    return fs.realpath(path).catch(() => undefined);
  }

  list(folder: string) {
    return fs.readdir(folder).catch(() => []);
  }

  async read(path: string, offset: number, length: number) {
    const file = await fs.open(path).catch(explain(`${path} cannot be read`, 'Check the path and its permissions.'));
    try {
      const { size } = await file.stat();
      // Files under /proc say that they are empty.
      const buffer = Buffer.allocUnsafeSlow(Math.max(0, Math.min(length, size > 0 ? size - offset : 2 ** 22)));
      let filled = 0;
      while (filled < buffer.length) {
        const { bytesRead } = await file.read(buffer, filled, buffer.length - filled, offset + filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      return filled === buffer.length ? buffer : Buffer.from(buffer.subarray(0, filled));
    } finally {
      await file.close();
    }
  }

  write(path: string, data: Uint8Array | string, options?: { executable?: boolean }) {
    return fs
      .writeFile(path, data, { mode: options?.executable ? 0o777 : 0o666 })
      .catch(explain(`${path} cannot be written`, 'Check the folder, its permissions and the free space.'));
  }

  remove(path: string) {
    return fs.rm(path, { force: true, recursive: true });
  }

  scratch() {
    if (this.closed) return Promise.reject(new WarplensError('stale', 'The session has ended.'));
    this.scratchFolder ??= makeScratchFolder(this.env.TMPDIR);
    return this.scratchFolder;
  }

  async close() {
    this.closed = true;
    for (const terminal of this.terminals) terminal.close();
    for (const child of this.children) child.kill();
    await Promise.all([...this.children].map((child) => child.exited));
    const folder = await this.scratchFolder?.catch(() => undefined);
    if (folder) await this.remove(folder);
  }
}

function sendSignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has already gone.
  }
}

const explain = (what: string, remedy: string) => (error: NodeJS.ErrnoException) => {
  const cause = error.message.replace(/^\w+: |, \w+( '.*')?$/gs, '');
  throw new WarplensError(error.code === 'ENOENT' ? 'not-found' : 'storage', `${what}: ${cause}.`, remedy);
};

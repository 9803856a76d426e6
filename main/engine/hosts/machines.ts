import { createInterface } from 'node:readline';
import { machineName } from '../../../common/target-names';
import { toProblem, WarplensError } from '../../../protocol/errors';
import type { Connection } from '../../../protocol/target';
import type { Host } from './host';
import { LocalHost } from './local';
import type { Prompts } from './remote/askpass';
import { RemoteHost } from './remote/host';
import { Link } from './remote/link';
import { explainNoConnection, transportCommand } from './remote/transport';

/** A connection outlives its last user, so that a restart, or attaching after a look at the list, asks for no password. */
const LINGER_MS = 120_000;

export interface ConnectOptions {
  signal?: AbortSignal;
  /** What is going on, such as a job that waits in a queue. */
  onActivity?(activity: string): void;
}

interface MachineContext {
  env: Record<string, string>;
  cwd: string;
  /** Where ssh's questions go. Without it, they go to the terminal. */
  prompts?: Prompts;
  background(work: Promise<unknown>): void;
}

export class Machines {
  private readonly known = new Map<string, Machine>();

  constructor(private readonly context: MachineContext) {}

  async connect(connection: Connection | undefined, options: ConnectOptions = {}): Promise<Host> {
    if (!connection) return new LocalHost(this.context.env, this.context.cwd);
    const key = `${connection.kind} ${machineName(connection)}`;
    const known = this.known.get(key);
    const machine = known?.usable ? known : new Machine(this.context, connection);
    this.known.set(key, machine);
    if (known !== machine) await known?.close();
    return machine.use(options);
  }

  async disconnectAll(): Promise<void> {
    const all = [...this.known.values()];
    this.known.clear();
    await Promise.all(all.map((machine) => machine.close()));
  }
}

/** The one connection to another machine, shared by all that need it. */
class Machine {
  private readonly here: LocalHost;
  private readonly label: string;
  private readonly opening: Promise<Link>;
  private link: Link | undefined;
  private connected = false;
  private users = 0;
  private linger: NodeJS.Timeout | undefined;
  private closing: Promise<void> | undefined;
  private onActivity: ConnectOptions['onActivity'];

  constructor(
    private readonly context: MachineContext,
    private readonly connection: Connection,
  ) {
    this.here = new LocalHost(context.env, context.cwd);
    this.label = machineName(connection);
    this.opening = this.open();
    this.opening.catch(() => this.close());
  }

  get usable(): boolean {
    return !this.closing && !this.link?.error;
  }

  async use({ signal, onActivity }: ConnectOptions): Promise<Host> {
    this.users++;
    clearTimeout(this.linger);
    this.onActivity = onActivity ?? this.onActivity;
    onActivity?.(`Connecting to ${this.label}`);
    try {
      const link = await new Promise<Link>((resolve, reject) => {
        signal?.throwIfAborted();
        signal?.addEventListener('abort', () => reject(cancelled()));
        this.opening.then(resolve, reject);
      });
      return new RemoteHost(this.label, link, await link.greeting, () => this.release());
    } catch (error) {
      this.release();
      throw error;
    }
  }

  close(): Promise<void> {
    clearTimeout(this.linger);
    this.closing ??= Promise.resolve(this.link?.close()).then(() => this.here.close());
    return this.closing;
  }

  private release(): void {
    if (--this.users > 0) return;
    this.linger = setTimeout(() => this.context.background(this.close()), this.connected ? LINGER_MS : 0).unref();
  }

  private async open(): Promise<Link> {
    const command = transportCommand(this.connection);
    const { prompts } = this.context;
    const askpass = await prompts?.forSsh(this.here, this.label, () => this.close());
    // Without a window, ssh and sudo ask on the user's terminal.
    const transport = this.here.spawn(
      { ...command, env: askpass?.env, endsWithInput: true },
      { keepTerminal: !prompts },
    );
    this.link = new Link(transport, this.label);
    createInterface(transport.stderr).on('line', (line) => {
      if (!this.connected && line.trim()) this.onActivity?.(`Connecting to ${this.label}: ${line.slice(0, 200)}`);
    });
    try {
      await this.link.greeting;
      this.connected = true;
      return this.link;
    } catch (error) {
      throw this.closing ? cancelled() : explainNoConnection(this.connection, toProblem(error).detail);
    } finally {
      askpass?.close();
    }
  }
}

const cancelled = () => new WarplensError('cancelled', 'Connecting was cancelled.');

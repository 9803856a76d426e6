import { firstWhere } from './column';
import { RECORD } from './format';
import type { RecordView } from './record-store';

/** A kernel node as it is from some call on. */
export interface NodeState {
  since: number;
  /** Among the graph's kernel nodes, those that are switched off too. */
  index: number;
  /** Where its record is. */
  at: number;
  kernel: number;
  /** The call that captured it, added it, or set its parameters last. */
  origin: number | undefined;
  enabled: boolean;
}

/** What the replays between two changes of an executable graph run. */
export interface Graph {
  id: number;
  /** It may run kernels that are not listed, such as those under a conditional node. */
  partial: boolean;
  nodes: NodeState[];
}

/** The time from one change of an executable graph to the next. Without a version, its kernels are not known. */
interface Period {
  since: number;
  id: number;
  version: Version | undefined;
  graph?: Graph;
}

/** An executable graph's nodes, from its instantiation or an update to the next. Each has its states, the latest last. */
interface Version {
  partial: boolean;
  size: number;
  nodes: NodeState[][];
  byHandle: Map<number, NodeState[]>;
}

interface Executable {
  periods: Period[];
  /** The handles of the nodes that are switched off, which an update leaves so. */
  disabled: Set<number>;
}

interface LoggedCalls {
  readonly calls: number;
  callNumbered(id: number): number | undefined;
}

const GRAPH_FLAG = { partial: 1, unknown: 2, update: 4 };
/** A program may change a large graph before every replay, so only the latest that were asked for stay listed. */
const MAX_LISTED = 256;

const latestBy = <Item extends { since: number }>(items: Item[], call: number) =>
  items[firstWhere(items.length, (at) => (items[at]?.since ?? 0) > call) - 1];

/** The executable graphs of a run. */
export class GraphLog {
  private readonly executables = new Map<number, Executable>();
  private readonly listed: Period[] = [];
  private periods = 0;

  constructor(private readonly trace: LoggedCalls) {}

  take(record: RecordView, at: number): void {
    const executable = this.executables.get(record.count(8)) ?? { periods: [], disabled: new Set() };
    this.executables.set(record.count(8), executable);
    if (record.type === RECORD.graph) this.takeVersion(executable, record.u32(16), record.u32(20));
    else if (record.type === RECORD.node) this.takeNode(executable, record, at);
    else {
      const [handle, enabled] = [record.count(16), record.u32(24) !== 0];
      if (enabled) executable.disabled.delete(handle);
      else executable.disabled.add(handle);
      this.change(executable, handle, { enabled });
    }
  }

  /** As it was when a call was made. Undefined if its kernels are not known. */
  at(handle: number, call: number): Graph | undefined {
    const period = latestBy(this.executables.get(handle)?.periods ?? [], call);
    const version = period?.version;
    if (!period || !version || version.nodes.length < version.size) return undefined;
    if (period.graph) return period.graph;
    const nodes: NodeState[] = [];
    for (const states of version.nodes) {
      const node = states.length === 1 ? states[0] : latestBy(states, call);
      if (node?.enabled) nodes.push(node);
    }
    const oldest = this.listed.push(period) > MAX_LISTED ? this.listed.shift() : undefined;
    if (oldest) oldest.graph = undefined;
    period.graph = { id: period.id, partial: version.partial, nodes };
    return period.graph;
  }

  private begin({ periods }: Executable, version: Version | undefined): void {
    periods.push({ since: this.trace.calls, id: this.periods++, version });
  }

  private takeVersion(executable: Executable, size: number, flags: number): void {
    if (!(flags & GRAPH_FLAG.update)) executable.disabled.clear();
    const version = { partial: (flags & GRAPH_FLAG.partial) !== 0, size, nodes: [], byHandle: new Map() };
    this.begin(executable, flags & GRAPH_FLAG.unknown ? undefined : version);
  }

  private takeNode(executable: Executable, record: RecordView, at: number): void {
    const handle = record.count(16);
    const node = { at, kernel: record.u32(32), origin: this.trace.callNumbered(record.u32(24)) };
    const version = executable.periods.at(-1)?.version;
    if (record.u32(28) !== 0) this.change(executable, handle, node);
    else if (version && version.nodes.length < version.size) {
      const states = [{ ...node, since: 0, index: version.nodes.length, enabled: !executable.disabled.has(handle) }];
      version.byHandle.set(handle, states);
      const isLast = version.nodes.push(states) === version.size;
      if (isLast && [...executable.disabled].some((off) => !version.byHandle.has(off)))
        this.begin(executable, undefined);
    }
  }

  /** After an update from another graph the program still names the first one's nodes, and nothing tells which is which. */
  private change(executable: Executable, handle: number, changes: Partial<NodeState>): void {
    const version = executable.periods.at(-1)?.version;
    const states = version?.byHandle.get(handle);
    const before = states?.at(-1);
    if (before) states?.push({ ...before, ...changes, since: this.trace.calls });
    this.begin(executable, before && version);
  }
}

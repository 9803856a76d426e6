import { create } from 'zustand';
import { sameFile } from '../../../common/paths';
import { type Problem, toProblem } from '../../../protocol/errors';
import { checkSource, readSource, type SourceCheck, type SourceText } from '../../../protocol/sources';
import { call } from '../../core/bridge';

/** Stepping through a template library would otherwise open files without end. */
const MAX_TABS = 12;

export interface Tab {
  file: string;
  /** With `file`, every name under which the session has asked for it: host and device code may differ. */
  names: string[];
  /** Undefined for a file that is missing or has a `problem`. */
  source?: SourceText;
  problem?: Problem;
  /** Of the last look at the disk. */
  checked?: SourceCheck;
}

interface Tabs {
  tabs: Tab[];
  /** By `file`, the one in front first. */
  recent: string[];
  /** The line to bring into view. A new object for each request. One that a link led to is marked. */
  wanted?: { file: string; line: number; linked: boolean };
}

export const useTabs = create<Tabs>(() => ({ tabs: [], recent: [] }));

export const frontTab = ({ tabs, recent }: Tabs = useTabs.getState()) => tabs.find(({ file }) => file === recent[0]);
export const holds = (tab: Tab, file: string) => tab.names.some((name) => sameFile(name, file));

let requests = 0;

export function closeAllTabs(): void {
  requests++;
  useTabs.setState({ tabs: [], recent: [], wanted: undefined });
}

export function closeTab(closed: string): void {
  useTabs.setState(({ tabs, recent }) => ({
    tabs: tabs.filter(({ file }) => file !== closed),
    recent: recent.filter((file) => file !== closed),
  }));
}

function update(file: string, changes: Partial<Tab>): void {
  useTabs.setState(({ tabs }) => ({ tabs: tabs.map((tab) => (tab.file === file ? { ...tab, ...changes } : tab)) }));
}

const read = (file: string): Promise<Pick<Tab, 'source' | 'problem'>> =>
  call(readSource, { file }).then(
    (source) => ({ source, problem: undefined }),
    (error) => ({ source: undefined, problem: toProblem(error) }),
  );

function bringForward(file: string, line: number | undefined, linked: boolean): void {
  const { recent } = useTabs.getState();
  const reordered = recent[0] === file ? recent : [file, ...recent.filter((other) => other !== file)];
  useTabs.setState({ recent: reordered, wanted: line ? { file, line, linked } : undefined });
  for (const oldest of reordered.slice(MAX_TABS)) closeTab(oldest);
}

/** A file that is open comes forward before this returns. Of several requests, the last one wins. */
export async function openTab(name: string, line?: number, linked = false): Promise<void> {
  const request = ++requests;
  const open = useTabs.getState().tabs.find((tab) => holds(tab, name));
  // Its code may have been loaded since.
  if (open?.problem) void refreshTab(open.file);
  if (open) return bringForward(open.file, line, linked);
  const content = await read(name);
  if (request !== requests) return;
  const file = content.source?.file ?? name;
  const { tabs } = useTabs.getState();
  const same = content.source && tabs.find((tab) => tab.source?.path === content.source?.path);
  if (same) update(same.file, { names: [...same.names, file] });
  else useTabs.setState({ tabs: [...tabs, { file, names: [file], ...content }] });
  bringForward(same?.file ?? file, line, linked);
}

/** Reads a file again if it has changed, appeared or gone. While it cannot be checked, it stays as it is. */
export async function refreshTab(file: string): Promise<void> {
  const status = await call(checkSource, { file }).catch(() => 'unknown' as const);
  const tab = useTabs.getState().tabs.find((other) => other.file === file);
  if (!tab || status === 'unknown') return;
  const changed = status?.version !== (tab.source ?? tab.checked)?.version;
  if (changed || status?.warning !== tab.checked?.warning)
    update(file, { ...(changed && (await read(file))), checked: status });
}

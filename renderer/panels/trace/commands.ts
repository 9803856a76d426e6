import { z } from 'zod';
import { sessionState } from '../../../protocol/session';
import { openTrace, saveTrace, TRACER_PREFERENCE, timeRun as timeRunMethod } from '../../../protocol/trace';
import { chooseFile } from '../../../protocol/window';
import { call, latest } from '../../core/bridge';
import { showError, showInfo } from '../../core/messages';
import { readPreference, writePreference } from '../../core/preferences';
import { showView, useTraceUi } from './state';

const TRACE_FILES = [{ name: 'Warplens traces', extensions: ['wltrace'] }];

/** Shows progress that can be cancelled. Gives whether the work was done. */
async function withProgress(label: string, work: (signal: AbortSignal) => Promise<unknown>): Promise<boolean> {
  const cancelling = new AbortController();
  useTraceUi.getState().job?.cancel();
  const job = { label, cancel: () => cancelling.abort() };
  useTraceUi.setState({ job });
  try {
    await work(cancelling.signal);
    return true;
  } catch (error) {
    showError(error);
    return false;
  } finally {
    if (useTraceUi.getState().job === job) useTraceUi.setState({ job: undefined });
  }
}

export const breakAtLaunch = () => useTraceUi.setState({ dialog: { kind: 'break' } });
export const runToNan = () => useTraceUi.setState({ dialog: { kind: 'nan' } });

export async function timeRun(confirmed = false): Promise<void> {
  const status = latest(sessionState)?.status;
  const mustAsk = !confirmed && (status === 'running' || status === 'stopped');
  useTraceUi.setState({ dialog: mustAsk ? { kind: 'time' } : undefined });
  if (
    !mustAsk &&
    (await withProgress('Timing a run without the debugger', (signal) => call(timeRunMethod, undefined, { signal })))
  )
    showView('timeline');
}

export function toggleTracer(): void {
  const on = !readPreference(TRACER_PREFERENCE, z.boolean(), true);
  writePreference(TRACER_PREFERENCE, on);
  showInfo(`The tracer is ${on ? 'on' : 'off'} from the next launch.`);
}

export async function open(): Promise<void> {
  const filters = [...TRACE_FILES, { name: 'All files', extensions: ['*'] }];
  const path = await call(chooseFile, { purpose: 'open', title: 'Open a trace', filters });
  if (path && (await withProgress('Opening the trace', (signal) => call(openTrace, { path }, { signal }))))
    showView('launches');
}

async function write(format: 'warplens' | 'perfetto', title: string, defaultPath: string): Promise<void> {
  const path = await call(chooseFile, { purpose: 'save', title, defaultPath });
  if (path && (await withProgress('Writing the trace', (signal) => call(saveTrace, { path, format }, { signal }))))
    showInfo(`Wrote ${path}.`);
}

export const save = () => write('warplens', 'Save the trace', 'run.wltrace');
export const exportForPerfetto = () => write('perfetto', 'Export the trace for Perfetto', 'run.perfetto.json');

import type { Finding } from '../../../protocol/findings';
import type { Engine } from '../../engine/engine';
import { warningsOf } from '../../engine/features/trace/describe';
import { diagnoseTrace } from '../../engine/features/trace/diagnose';
import { openSavedTrace } from '../../engine/features/trace/files';
import type { SavedFile } from '../../engine/targets/saved-file';
import { type Report, toReport } from './investigate';

const endedBy = (signal: string): Finding => ({
  kind: 'other',
  summary: `The program was ended by ${signal}.`,
  evidence: ['The trace records how the program ended, but not where it stood.'],
  advice: 'Run it with warplens report -- PROGRAM ARG... to see where.',
});

export async function savedTraceReport(engine: Engine, file: SavedFile): Promise<Report> {
  const trace = await openSavedTrace(engine, file);
  const { exit } = trace.notes;
  const findings = diagnoseTrace(trace);
  if (exit?.signal && findings.every(({ note }) => note)) findings.unshift(endedBy(exit.signal));
  const complete = trace.damagedAt === undefined && trace.droppedEssentials === 0;
  return {
    ...(await toReport(engine, file.path, findings)),
    complete,
    incomplete: complete ? undefined : warningsOf(trace).join(' '),
    program: exit && { ...exit, output: '' },
  };
}

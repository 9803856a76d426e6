import type { Finding } from '../../../protocol/findings';
import type { Engine, SavedFile } from '../../engine';
import { diagnoseTrace, incompleteReason, openSavedTrace } from '../../engine';
import { type Report, toReport } from './investigate';

const endedBy = (signal: string): Finding => ({
  kind: 'other',
  summary: `The program was ended by ${signal}.`,
  evidence: ['The trace records how the program ended, but not where it stood.'],
  advice: 'Run it with warplens report -- PROGRAM ARG... to see where.',
});

export async function savedTraceReport(engine: Engine, file: SavedFile): Promise<Report> {
  const trace = await openSavedTrace(engine, file);
  const { exit, interrupted } = trace.notes;
  const findings = diagnoseTrace(trace);
  if (exit?.signal && !interrupted && findings.every(({ note }) => note)) findings.unshift(endedBy(exit.signal));
  const incomplete = incompleteReason(trace);
  return {
    ...(await toReport(file.path, findings)),
    complete: incomplete === undefined,
    incomplete,
    program: exit && { ...exit, output: '' },
  };
}

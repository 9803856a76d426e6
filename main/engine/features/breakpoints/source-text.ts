import type { Session } from '../../session';
import { sourceLines } from '../sources/lookup';
import { codeKindAt } from './code-kind';
import type { Entry } from './entry';

const MAX_LINE_CHARS = 200;

const gist = (line: string) => line.trim().slice(0, MAX_LINE_CHARS);

/** Notes what the source says where a breakpoint stands. */
export async function readPlace(session: Session, entry: Entry): Promise<void> {
  const { place, report } = entry;
  if (place.kind !== 'line' && place.kind !== 'function') return;
  const { file, line } = (place.kind === 'line' ? place : report?.locations.find(({ use }) => use !== 'off')) ?? {};
  const lines = file && (await sourceLines(session, file));
  if (!lines || !line) return;
  const code = codeKindAt(file, lines, line);
  if (place.kind === 'line') entry.lineText = gist(lines[line - 1] ?? '');
  if (place.kind === 'line' || code.kind === 'device') entry.code = code;
}

/** Moves a kept breakpoint to where its line has gone, if only one line reads so. */
export async function followEdits(session: Session, entry: Entry): Promise<void> {
  const { place, lineText } = entry;
  if (place.kind !== 'line' || !lineText) return;
  const lines = (await sourceLines(session, place.file))?.map(gist) ?? [];
  const at = lines.indexOf(lineText);
  if (at >= 0 && at === lines.lastIndexOf(lineText)) entry.place = { ...place, line: at + 1 };
}

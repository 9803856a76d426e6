import type { Session } from '../session';
import { sourceLines } from '../sources/lookup';
import { anchorAt, findAnchor, versionOf } from './anchor';
import { codeKindAt } from './code-kind';
import type { Entry } from './entry';

/** Notes what the source says where a breakpoint stands. */
export async function readPlace(session: Session, entry: Entry): Promise<void> {
  const { place, report, anchor } = entry;
  if (place.kind !== 'line' && place.kind !== 'function') return;
  const { file, line } = (place.kind === 'line' ? place : report?.locations.find(({ use }) => use !== 'off')) ?? {};
  const lines = file && (await sourceLines(session, file));
  if (!lines || !line) return;
  // Until an edit is built, the breakpoint's line is that of the old text.
  const inText = anchor && anchor.version !== versionOf(lines) ? findAnchor(anchor, line, file, lines) : line;
  if (!inText) return;
  const code = codeKindAt(file, lines, inText);
  if (code.kind === 'device') {
    code.openLine += line - inText;
    code.lastLine += line - inText;
  }
  if (place.kind === 'line') entry.anchor ??= anchorAt(file, lines, line);
  if (place.kind === 'line' || code.kind === 'device') entry.code = code;
}

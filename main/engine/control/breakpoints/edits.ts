import { sameFile } from '../../../../common/paths';
import type { Session } from '../session';
import { buildInfo } from '../sources/build-info';
import { findSource, sourceLines, sourceMatch } from '../sources/lookup';
import { knownName, namesakes } from '../sources/names';
import { anchorAt, findAnchor, versionOf } from './anchor';
import { codeKindAt } from './code-kind';
import type { Entry } from './entry';
import { functionsIn } from './functions';

/** PyTorch builds these anew while the program runs, if their source has changed. */
const BUILT_ON_LOAD = /\/torch_extensions\//;

/** Moves a breakpoint to where an edit has taken its line, once the program has that edit. Returns whether it must be set anew. */
export async function followEdit(session: Session, entry: Entry): Promise<boolean> {
  const { place, anchor, lost } = entry;
  if (place.kind !== 'line' || !anchor) return false;
  const lines = await sourceLines(session, place.file);
  if (!lines || (anchor.version === versionOf(lines) && !lost) || !(await isBuilt(session, entry, place.file)))
    return false;
  const line = findAnchor(anchor, place.line, place.file, lines);
  // A lost one keeps its anchor, since its function may come back, as with a change of branch.
  entry.lost = line === undefined;
  if (line === undefined) return true;
  entry.place = { ...place, line };
  entry.anchor = anchorAt(place.file, lines, line);
  return line !== place.line || Boolean(lost);
}

/** The other function of its file that cuda-gdb has bound it in, because the text and the build do not agree. */
export async function strayFunction(session: Session, entry: Entry): Promise<string | undefined> {
  const { place, anchor, report, code } = entry;
  // Until device code is loaded, its breakpoints stand in other functions anyway.
  if (place.kind !== 'line' || !anchor?.name || code?.kind === 'device') return undefined;
  const bound = report?.locations.map((location) => location.function?.split(/\W+/) ?? []) ?? [];
  if (bound.length === 0 || bound.some((words) => words.includes(anchor.name))) return undefined;
  const functions = functionsIn(place.file, (await sourceLines(session, place.file)) ?? []);
  const other = functions.find(({ name }) => bound.some((words) => words.includes(name)));
  return other && !(await isBuilt(session, entry, place.file)) ? other.name : undefined;
}

/** Whether the code that will run was compiled from the file as it is now. */
async function isBuilt(session: Session, entry: Entry, name: string): Promise<boolean> {
  const file = (await knownName(session, name)) ?? name;
  const { file: program, runsPython } = session.driver;
  const { binary: loaded } = await buildInfo(session, file);
  // Under Python, what is in no library is compiled as it runs.
  const binary = loaded?.path ?? entry.binary ?? (runsPython ? undefined : program);
  if (!binary || BUILT_ON_LOAD.test(binary)) return true;
  const [source, built] = await Promise.all([findSource(session, file), session.host.stat(binary)]);
  if (!source || !built) return true;
  // Of a binary that cuda-gdb has yet to read, only the time is known.
  if (built.modifiedMs !== loaded?.modifiedMs) return source.info.modifiedMs <= built.modifiedMs;
  return (await sourceMatch(session, file)) === 'same';
}

/** The next run must know whether a library has been rebuilt before that is loaded. */
export async function noteBinary(session: Session, entry: Entry): Promise<void> {
  const { place, anchor, wasBound, binaryNoted } = entry;
  if (place.kind !== 'line' || place.file.endsWith('.py') || !anchor || !wasBound || binaryNoted) return;
  entry.binaryNoted = true;
  const holders = (await namesakes(session, place.file)).filter(({ file }) => sameFile(file, place.file));
  // cuda-gdb unpacks device code into files of its own.
  const holder = holders.find(({ binary }) => binary.startsWith('/') && !binary.includes('/cuda-dbg/'));
  entry.binary = holder?.binary ?? entry.binary;
}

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

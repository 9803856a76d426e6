import { z } from 'zod';
import { baseName, isUserSource, sameFile } from '../../../../common/paths';
import { WarplensError } from '../../../../protocol/errors';
import { findingsState } from '../../../../protocol/findings';
import { compiledFiles, filesNamed } from '../../backends/cuda-gdb/source-files';
import type { Session } from '../session';

const MAX_LISTED = 20_000;
const MAX_REMEMBERED = 100;

const rememberedKey = (session: Session) => `sources.opened.${session.state.workspace}`;

/** Opened in an earlier session of this program. A kernel that is loaded late is not in the debug information yet. */
const remembered = (session: Session) => session.store.get(rememberedKey(session), z.array(z.string()), []);

export function rememberSource(session: Session, file: string): void {
  const known = remembered(session);
  if (session.state.workspace && !known.includes(file))
    session.store.set(rememberedKey(session), [file, ...known].slice(0, MAX_REMEMBERED));
}

/** The files of the debug information that share this one's base name, and the binary that each was compiled into. */
export const namesakes = async (session: Session, file: string) =>
  session.alive ? filesNamed(session.gdb, baseName(file)) : [];

export async function allSources(session: Session): Promise<string[]> {
  const compiled = session.alive ? await compiledFiles(session.gdb) : [];
  const all = [...new Set([...session.namedSources, ...remembered(session), ...compiled.sort()])];
  const listed = [...all.filter(isUserSource), ...all.filter((file) => !isUserSource(file))].slice(0, MAX_LISTED);
  for (const file of listed) session.namedSources.add(file);
  return listed;
}

/** The session's full name for a file, or undefined if it names no such file. */
export async function knownName(session: Session, file: string): Promise<string | undefined> {
  const inFindings = session
    .latest(findingsState)
    .findings.flatMap((finding) => [finding, ...(finding.places ?? [])])
    .flatMap(({ location }) => location?.file ?? []);
  const known = [...session.namedSources, ...remembered(session), ...inFindings];
  if (file.startsWith('/') && known.includes(file)) return file;
  const compiled = (await namesakes(session, file)).map((namesake) => namesake.file);
  const candidates = [session.state.selection?.frame.file ?? [], compiled, known].flat();
  return candidates.find((name) => (file.startsWith('/') ? name === file : sameFile(name, file)));
}

/** Every method that takes a source's name from the window calls this first. */
export async function requireNamed(session: Session, file: string): Promise<string> {
  const name = await knownName(session, file);
  if (!name) {
    throw new WarplensError(
      'not-found',
      `${file} is not one of the program's files, or its code is not loaded yet.`,
      'Pick it with File > Open Source File.',
    );
  }
  session.namedSources.add(name);
  return name;
}

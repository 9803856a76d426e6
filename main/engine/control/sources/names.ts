import { z } from 'zod';
import { baseName, isUserSource, sameFile } from '../../../../common/paths';
import { quote } from '../../../../gdbmi/quote';
import { type MiTuple, text, tuples } from '../../../../gdbmi/records';
import { WarplensError } from '../../../../protocol/errors';
import { findingsState } from '../../../../protocol/findings';
import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import type { Session } from '../session';

const MAX_LISTED = 20_000;
const MAX_REMEMBERED = 100;
const NOT_A_SOURCE = /tmpxft_|\.stub$|<built-in>$|<artificial>$/;

/** Lets the window read a file that the session has named outside its debug information, as a compiler's error does. */
export function nameSource(session: Session, file: string): void {
  session.namedSources.add(file);
}

const rememberedKey = (session: Session) => `sources.opened.${session.state.workspace}`;

/** Opened in an earlier session of this program. A kernel that is loaded late is not in the debug information yet. */
const remembered = (session: Session) => session.store.get(rememberedKey(session), z.array(z.string()), []);

export function rememberSource(session: Session, file: string): void {
  const known = remembered(session);
  if (session.state.workspace && !known.includes(file))
    session.store.set(rememberedKey(session), [file, ...known].slice(0, MAX_REMEMBERED));
}

const fullName = (source: MiTuple) => text(source, 'fullname') ?? text(source, 'file') ?? [];

async function ask(session: Session, options: string): Promise<MiTuple[]> {
  if (!session.alive) return [];
  return tuples((await session.send(`-file-list-exec-source-files${options}`).catch(ignoreRefusal))?.fields, 'files');
}

/** The files of the debug information that share this one's base name, and the binary that each was compiled into. */
export async function namesakes(session: Session, file: string): Promise<{ file: string; binary: string }[]> {
  const pattern = `^${baseName(file).replace(/[.[\\*^$]/g, '\\$&')}$`;
  const binaries = await ask(session, ` --group-by-objfile --basename -- ${quote(pattern)}`);
  return binaries.flatMap((binary) =>
    tuples(binary, 'sources')
      .flatMap(fullName)
      .map((name) => ({ file: name, binary: text(binary, 'filename') ?? '' })),
  );
}

export async function allSources(session: Session): Promise<string[]> {
  const compiled = (await ask(session, '')).flatMap(fullName).filter((file) => !NOT_A_SOURCE.test(file));
  const all = [...new Set([...session.namedSources, ...remembered(session), ...compiled.sort()])];
  const listed = [...all.filter(isUserSource), ...all.filter((file) => !isUserSource(file))].slice(0, MAX_LISTED);
  for (const file of listed) nameSource(session, file);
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
  nameSource(session, name);
  return name;
}

import { posix } from 'node:path';
import { z } from 'zod';
import { isUserSource, sameFile } from '../../../../common/paths';
import type { SourceMatch } from '../../../../protocol/sources';
import type { Host } from '../../hosts/host';
import { type FoundFile, filesAmong } from '../../hosts/paths';
import { memoize } from '../../memoize';
import type { Store } from '../../workspace/store';
import type { Session } from '../session';
import { compareWithBuild, contradictsBuild } from './compare';
import { knownName, namesakes } from './names';
import { readFound } from './source-file';

const MAX_MOVES = 50;
/** How many of a path's last folders are tried under each search folder. */
const MAX_DEPTH = 8;

/** What the debug information has under `from` is under `to` on this machine. */
const moves = z.array(z.object({ from: z.string(), to: z.string() }));
const movesKey = (workspace: string | undefined) => `sources.moved.${workspace}`;

/** Files that the user picks are on this machine, wherever the program runs. */
const thisMachine = memoize<Session, Promise<Host>>(async (session) => {
  if (session.host.local) return session.host;
  const host = await session.connectTo(undefined);
  session.once('disposed', () => session.background(host.close()));
  return host;
});

/** Spares the search at each later look. */
const lastFound = memoize<Session, Map<string, Omit<FoundFile, 'info'>>>(() => new Map());

/** Takes the names that two paths end in off both. */
function splitCommonEnd(a: string, b: string): { from: string; to: string; end: string } {
  const [from, to, end] = [a.split('/'), b.split('/'), [] as string[]];
  while (from.length > 1 && to.length > 1 && from.at(-1) === to.at(-1)) {
    to.pop();
    end.unshift(...from.splice(-1));
  }
  return { from: from.join('/'), to: to.join('/'), end: end.join('/') };
}

export function rememberMove(store: Store, workspace: string | undefined, file: string, path: string): void {
  const { from, to } = splitCommonEnd(posix.normalize(file), path);
  const others = store.get(movesKey(workspace), moves, []).filter((move) => move.from !== from || move.to !== to);
  store.set(movesKey(workspace), [{ from, to }, ...others].slice(0, MAX_MOVES));
}

export const locatedPaths = (store: Store, workspace: string | undefined, file: string) =>
  store
    .get(movesKey(workspace), moves, [])
    .filter(({ from }) => file === from || file.startsWith(`${from}/`))
    .map(({ from, to }) => to + file.slice(from.length));

export async function learnMove(session: Session, file: string, path: string): Promise<void> {
  rememberMove(session.store, session.state.workspace, file, path);
  lastFound(session).clear();
  // The file that the user has picked is shown even if another fits the build better.
  lastFound(session).set(posix.normalize(file), { host: await thisMachine(session), path });
}

async function whereLocated(session: Session, file: string): Promise<FoundFile[]> {
  const paths = locatedPaths(session.store, session.state.workspace, file);
  return paths.length > 0 ? filesAmong(await thisMachine(session), paths) : [];
}

/** How many of a file's last names set it apart from another of its tree. Under another root, that may be the same file. */
function namesToTellApart(file: string, other: string): number {
  const [ours, theirs] = [file.split('/'), posix.normalize(other).split('/')];
  const parting = ours.findIndex((name, at) => name !== theirs[at]);
  return parting > 1 ? ours.length - parting : 0;
}

/** The more of its path a candidate shares, the likelier it is the right one of two files with one name. */
async function search(session: Session, file: string): Promise<FoundFile[]> {
  const { host, target, state } = session;
  const { cwd } = await host.context();
  const nearby = [
    state.workspace?.startsWith('/') ? posix.dirname(state.workspace) : cwd,
    (target.kind === 'launch' && target.cwd) || cwd,
    cwd,
  ];
  const folders = [
    ...(target.sourceFolders ?? []),
    ...[session.driver.generatedSources ?? []].flat(),
    ...(isUserSource(file) ? nearby : []),
  ];
  if (folders.length === 0) return [];
  const names = file.split('/').filter((name) => name !== '' && name !== '..');
  const shortest = Math.max(1, ...(await namesakes(session, file)).map((other) => namesToTellApart(file, other.file)));
  const ends = names.map((_, at) => names.slice(at)).filter(({ length }) => shortest <= length && length <= MAX_DEPTH);
  const paths = ends.flatMap((end) => folders.map((folder) => posix.resolve(cwd, folder, ...end)));
  return filesAmong(host, [...new Set(paths)]);
}

/** Where the user has located its neighbours, where its name says, and then in the search folders. */
async function* candidates(session: Session, file: string): AsyncGenerator<FoundFile> {
  yield* await whereLocated(session, file);
  if (file.startsWith('/')) yield* await filesAmong(session.host, [file]);
  yield* await search(session, file);
}

/** The first candidate that the debug information does not contradict, or else the first. */
async function bestCandidate(session: Session, file: string): Promise<FoundFile | undefined> {
  let first: FoundFile | undefined;
  for await (const candidate of candidates(session, file)) {
    if (!(await contradictsBuild(session, file, candidate))) return candidate;
    first ??= candidate;
  }
  return first;
}

export async function findSource(session: Session, name: string): Promise<FoundFile | undefined> {
  const file = posix.normalize(name);
  const last = lastFound(session).get(file);
  const [same] = last ? await filesAmong(last.host, [last.path]) : [];
  const found = same ?? (await bestCandidate(session, file));
  if (found) lastFound(session).set(file, found);
  return found;
}

const fullName = async (session: Session, file: string) =>
  (!file.startsWith('/') && (await knownName(session, file))) || file;

/** Undefined if the file cannot be found. */
export async function sourceMatch(session: Session, file: string): Promise<SourceMatch | undefined> {
  const name = await fullName(session, file);
  const found = await findSource(session, name);
  return found && compareWithBuild(session, name, found);
}

/** For features that quote or inspect a source. Line 1 is at index 0. Undefined if the file cannot be had. */
export async function sourceLines(session: Session, file: string): Promise<string[] | undefined> {
  const found = await findSource(session, await fullName(session, file));
  const content = found && (await readFound(found).catch(() => undefined));
  return content?.split('\n');
}

/**
 * The name to give cuda-gdb for a line of this file. `-fdebug-prefix-map` renames a file for its host code and not for
 * its kernels, so a moved file goes by the end that both names share, unless that would also mean another file.
 */
export async function nameForDebugger(session: Session, file: string): Promise<string> {
  const path = file.startsWith('/') ? (await findSource(session, file))?.path : undefined;
  const { end } = splitCommonEnd(file, path ?? file);
  if (!path || path === file || !end) return file;
  const others = (await namesakes(session, file)).filter((other) => other.file !== file && other.file !== path);
  return others.some((other) => sameFile(other.file, end)) ? file : end;
}

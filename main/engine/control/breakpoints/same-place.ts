import { posix } from 'node:path';
import { sameFile } from '../../../../common/paths';
import type { Place } from '../../../../protocol/breakpoints';
import type { Session } from '../session';
import { findSource } from '../sources/lookup';
import { namesakes } from '../sources/names';
import type { Entry } from './entry';

/** The breakpoint that is at this place already, however its file is spelt. */
export async function entryAt(session: Session, entries: Entry[], place: Place): Promise<Entry | undefined> {
  const exact = entries.find((other) => JSON.stringify(other.place) === JSON.stringify(place));
  if (exact || place.kind !== 'line') return exact;
  for (const entry of entries) {
    if (entry.place.kind !== 'line' || entry.place.line !== place.line) continue;
    const [ours, theirs] = await Promise.all([filesMeant(session, place.file), filesMeant(session, entry.place.file)]);
    // A bare name that means two files says more than a breakpoint in one of them.
    if (ours.every((file) => theirs.some((other) => sameFile(file, other)))) return entry;
  }
  return undefined;
}

/** The real paths of what a name may mean, or the name itself if no such file is found. */
async function filesMeant(session: Session, typed: string): Promise<string[]> {
  const name = posix.normalize(typed);
  const compiled = name.startsWith('/') ? [] : await namesakes(session, name);
  const matching = compiled.map(({ file }) => file).filter((file) => sameFile(posix.normalize(file), name));
  return Promise.all(
    (matching.length > 0 ? matching : [name]).map(async (file) => {
      const found = await findSource(session, file);
      return (found && (await found.host.realPath(found.path))) ?? file;
    }),
  );
}

const addresses = ({ report }: Entry) => report?.locations.map(({ address }) => address).join() ?? '';

/** Only cuda-gdb can tell that `square` and `square(int)` are one function, once it has been given both. */
export const twinOf = (entries: Entry[], added: Entry) =>
  added.place.kind === 'function' && addresses(added)
    ? entries.find((other) => other.place.kind === 'function' && addresses(other) === addresses(added))
    : undefined;

import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { baseName } from '../../../../common/paths';
import type { SourceMatch } from '../../../../protocol/sources';
import type { SourceRecord } from '../../backends/dump/cubin/line-table';
import type { FoundFile } from '../../hosts/paths';
import { getOrCreate, memoize } from '../../memoize';
import type { Store } from '../../workspace/store';
import type { Session } from '../session';
import { type BuildInfo, buildInfo, embeddedRecords } from './build-info';
import { MAX_SOURCE_BYTES, versionOf } from './source-file';

interface Fingerprint {
  size: number;
  md5: string;
}

/** Of the text with LF and with CRLF, each with and without a byte order mark, and last of the file as it is. */
async function readFingerprints({ host, path, info }: FoundFile): Promise<Fingerprint[]> {
  if (info.size > MAX_SOURCE_BYTES) return [];
  const own = Buffer.from(await host.read(path, 0, info.size)).toString('latin1');
  const plain = own.replace(/^\xef\xbb\xbf/, '').replaceAll('\r\n', '\n');
  const forms = [plain, plain.replaceAll('\n', '\r\n')].flatMap((text) => [text, `\xef\xbb\xbf${text}`]);
  return [...forms, own].map((text) => ({
    size: text.length,
    md5: createHash('md5').update(text, 'latin1').digest('hex'),
  }));
}

const fingerprints = memoize<Session, Map<string, Promise<Fingerprint[]>>>(() => new Map());

function fingerprintsOf(session: Session, found: FoundFile): Promise<Fingerprint[]> {
  return getOrCreate(fingerprints(session), versionOf(found), () => readFingerprints(found).catch(() => []));
}

/** GNU as writes an MD5 backwards. */
const isMd5 = (recorded: string, md5: string) =>
  recorded === md5 || Buffer.from(recorded, 'hex').reverse().toString('hex') === md5;

const fits = (all: Fingerprint[]) => (record: SourceRecord) =>
  all.some(({ size, md5 }) => (record.md5 ? isMd5(record.md5, md5) : record.size === size));

/** A running script's kernels may come from a cache, compiled before an edit that left them as they were. */
const recordsOf = (session: Session, file: string, { records }: BuildInfo) =>
  session.state.abilities.live && file.endsWith('.py') ? [] : records;

/** Whether the debug information proves that this is not the text that was compiled. */
export async function contradictsBuild(session: Session, file: string, found: FoundFile): Promise<boolean> {
  const records = recordsOf(session, file, await buildInfo(session, file));
  const all = records.length > 0 ? await fingerprintsOf(session, found) : [];
  return all.length > 0 && !records.every(fits(all));
}

/** By build and path: the MD5 of a text that was seen to be the compiled one. It outlives a restart. */
const compiledTexts = memoize<Store, Map<string, string>>(() => new Map());

/** How a file compares with the text that the debugged code was compiled from. */
export async function compareWithBuild(session: Session, name: string, found: FoundFile): Promise<SourceMatch> {
  const file = posix.normalize(name);
  const [build, all] = await Promise.all([buildInfo(session, file), fingerprintsOf(session, found)]);
  const { binary } = build;
  const { modifiedMs } = found.info;
  const newer = binary !== undefined && found.host === session.host && modifiedMs > binary.modifiedMs;
  const [text] = all;
  if (!text) return newer ? 'newer' : 'same';
  let records = recordsOf(session, file, build);
  if (records.length === 0 && binary && (newer || found.path !== file))
    records = await embeddedRecords(session, binary.path, file);
  if (!records.every(fits(all))) return 'different';

  const proven = records.some(({ md5, modifiedSeconds }) => md5 || modifiedSeconds === Math.floor(modifiedMs / 1000));
  const buildKey = binary ? `${binary.path} ${binary.modifiedMs}` : `${session.state.id}`;
  const key = `${buildKey} ${found.path}`;
  const compiled = compiledTexts(session.store).get(key);
  if (compiled && !proven) return compiled === text.md5 ? 'same' : 'different';
  if (newer && !proven) return records.length > 0 ? 'same-size' : 'newer';
  // A script is read when it runs, so an edit before that is none.
  if (binary || session.state.status !== 'ready') compiledTexts(session.store).set(key, text.md5);
  return 'same';
}

/** For the user, where the lines of `found` cannot be trusted. */
export function mismatchWarning(session: Session, match: SourceMatch, found: FoundFile, file: string) {
  if (match === 'same' || match === 'same-size') return undefined;
  const inPlace = found.path === posix.normalize(file);
  const name = inPlace ? baseName(file) : found.path;
  const remedy = inPlace && session.state.abilities.live ? 'Build and restart.' : 'Use the version that was built.';
  return match === 'newer'
    ? `${name} is newer than the program, so its lines may be off. ${remedy}`
    : `${name} differs from what was built, so its lines may be off. ${remedy}`;
}

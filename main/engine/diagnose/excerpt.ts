import { posix } from 'node:path';
import { baseName, isUserSource } from '../../../common/paths';
import { shortenText } from '../../../common/shorten';
import type { SourceLocation } from '../../../protocol/coordinates';
import type { Excerpt, StoredFinding } from '../../../protocol/run';
import { checkSource, readSource } from '../../../protocol/sources';
import { readFound } from '../control/sources/source-file';
import type { Engine } from '../engine';
import type { Host } from '../hosts/host';
import { filesAmong } from '../hosts/paths';

const REACH = 2;
const MAX_LINE_CHARS = 200;

export async function excerptAt(engine: Engine, session: number, { file, line }: SourceLocation): Promise<Excerpt> {
  const source = await engine.call(readSource, { file }, { session }).catch(() => undefined);
  if (!source) return {};
  const check = await engine.call(checkSource, { file }, { session }).catch(() => undefined);
  if (check?.match === 'different') return { sourceWarning: check.warning };
  return excerptOf(source, line, check?.warning);
}

function excerptOf({ path, text }: { path: string; text: string }, line: number, warning?: string): Excerpt {
  const lines = text.replace(/\n$/, '').split(/\r?\n/);
  if (line > lines.length)
    return { sourceWarning: warning ?? `${path} has no line ${line}, so it is not what was built.` };
  const firstLine = Math.max(1, line - REACH);
  const shown = lines.slice(firstLine - 1, line + REACH).map((one) => shortenText(one, MAX_LINE_CHARS));
  return { excerpt: { firstLine, lines: shown }, sourceWarning: warning };
}

/** With no debugger to say what was built, only times tell that a file has changed. */
export async function excerptOnHost(
  host: Host,
  { file, line }: SourceLocation,
  { folders, program, startedAt }: { folders: string[]; program?: string; startedAt?: number },
): Promise<Excerpt> {
  const names = file.split('/');
  const elsewhere = names.flatMap((_, at) => folders.map((folder) => posix.join(folder, ...names.slice(at))));
  let [found] = file.startsWith('/') ? await filesAmong(host, [file]) : [];
  if (!found && isUserSource(file)) [found] = await filesAmong(host, elsewhere);
  const text = found && (await readFound(found).catch(() => undefined));
  if (!found || text === undefined) return {};
  const compiled = !file.endsWith('.py') && program && !/\/python[^/]*$/.test(program) && (await host.stat(program));
  const since = compiled ? compiled.modifiedMs : (startedAt ?? Infinity);
  const warning = `${baseName(file)} is newer than the ${compiled ? 'program' : 'run'}, so its lines may be off.`;
  return excerptOf({ path: found.path, text }, line, found.info.modifiedMs > since ? warning : undefined);
}

/** Adds the source around a finding's line, and around those of its launch, where it has none yet. */
export async function withExcerpts(
  finding: StoredFinding,
  excerptOf: (location: SourceLocation) => Promise<Excerpt> | undefined,
): Promise<StoredFinding> {
  const quoted = async <Place extends Excerpt & { location?: SourceLocation }>(place: Place): Promise<Place> =>
    !place.location || place.excerpt || place.sourceWarning
      ? place
      : { ...place, ...(await excerptOf(place.location)) };
  const { launch } = finding;
  const capture = launch?.capture && { capture: await quoted(launch.capture) };
  return { ...(await quoted(finding)), ...(launch && { launch: { ...(await quoted(launch)), ...capture } }) };
}

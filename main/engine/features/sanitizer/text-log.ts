// compute-sanitizer's usual output, among whatever else was printed.
import { stripVTControlCharacters } from 'node:util';
import { parseSignature } from '../trace/signature';
import type { SanitizerFrame, SanitizerRecord } from './records';

export interface TextLog {
  records: SanitizerRecord[];
  /** The tool's other lines: its banner, its complaints and its summaries. */
  messages: string[];
}

/** A line of the tool, with the lines that are indented under it. */
interface Entry {
  head: string;
  body: string[];
}

/** Exactly nine, and none at the end of the line, as test runners' rules have. */
const MARK = /(?<!=)={9}(?: |$)(?!.*=\s*$)/;
/** How mpirun, srun, torchrun and docker compose say whose line it is. */
const RANK = /\[(?:\d+,\d+|[a-z]*\d{1,6})\]|(?:^|\s)\d+: |[\w-]+ +\| /;

function entriesOf(text: string): Entry[] {
  const entries: Entry[] = [];
  const open = new Map<string | undefined, Entry>();
  for (const raw of text.split(/[\r\n]+/)) {
    if (!raw.includes('=========')) continue;
    const line = stripVTControlCharacters(raw);
    const mark = MARK.exec(line);
    if (!mark) continue;
    const rank = RANK.exec(line.slice(0, mark.index))?.[0].trim();
    const words = line.slice(mark.index + mark[0].length).trimEnd();
    const entry = open.get(rank) ?? entries.at(-1);
    if (words === '') open.delete(rank);
    else if (/^\s+(?!\s|Unused )/.test(words)) entry?.body.push(words.trim());
    else {
      const opened = { head: words.trim(), body: [] };
      entries.push(opened);
      open.set(rank, opened);
    }
  }
  return entries;
}

const number = (digits: string | undefined) => (digits ? Number(digits.replace(/\D/g, '')) : undefined);
const nameOf = (signature: string | undefined) =>
  signature?.trim() ? parseSignature(signature.trim()).name : undefined;

function splitSource(words: string): [rest: string, source: Pick<SanitizerFrame, 'path' | 'line'>] {
  const [, rest = words, path, line] = /^(.*?)(?:^| )in (.+):(\d+)$/.exec(words) ?? [];
  return [rest, { path, line: number(line) }];
}

/** "f(int)+0x70 in a.cu:8", or from CUDA 12.2 and earlier "0x70 in a.cu:8:f(int)". */
function deviceFrame(words: string): SanitizerFrame {
  const bare = words.replace(/^0x\w+(?: in |$)| \[0x\w+\]$/g, '');
  const [, path, line, func] = /^([^()]+?):(\d+):(.+)$/.exec(bare) ?? [];
  if (path) return { func: nameOf(func), path, line: number(line) };
  const [rest, source] = splitSource(bare);
  return { func: nameOf(rest.replace(/[+:]0x\w+$/, '')), ...source };
}

/** "f(int) in a.cu:8 [0x70] in module". CUDA 12 puts the module on the next line, and at first the source in front. */
function hostFrame(words: string, next = ''): SanitizerFrame {
  const [, place = words, module = /^in (.+)/.exec(next)?.[1]] = /^(.*?) ?\[0x\w+\](?: in (.+))?$/.exec(words) ?? [];
  return { ...deviceFrame(place), module };
}

const labelled = (body: string[], label: string, read: (words: string, next?: string) => SanitizerFrame) =>
  body.flatMap((line, at) => (line.startsWith(label) ? read(line.slice(label.length).trim(), body[at + 1]) : []));

function position(words: string) {
  const [x = 0, y = 0, z = 0] = words.split(',').map(Number);
  return { x, y, z };
}

function raceAccess(line: string) {
  const [, direction, place, count] =
    /(Read|Write|Atomic\w*) (?:access|Thread \(.*?\).*?) at (.*?)(?: \[([\d,.]+) hazards?\])?$/.exec(line) ?? [];
  return place ? [{ direction, where: deviceFrame(place), count: number(count) }] : [];
}

function recordOf({ head, body }: Entry): SanitizerRecord | undefined {
  const [, level, text = head] = /^(?:(Error|Warning|Info): )?(.*)/i.exec(head) ?? [];
  const detail = (pattern: RegExp): (string | undefined)[] =>
    body.map((line) => pattern.exec(line)).find(Boolean) ?? [];
  const record = (kind: string, what: SanitizerRecord['what']) => ({
    kind,
    level: level?.replace(/(?<=.).+/, (rest) => rest.toLowerCase()),
    what,
    hostStack: { frame: labelled(body, 'Host Frame:', hostFrame) },
  });

  const [, error, result, message, api] =
    /^Program hit (?:(.+?) \()?error (\d+)\)?(?: due to "(.*)")? on CUDA API call to (\w+)/.exec(text) ?? [];
  if (api) return record('Api', { text, api, error, message, result: Number(result) });
  if (text.startsWith('CUDA API ')) return record('Api', { text });

  if (text.startsWith('Leaked ')) {
    const [, size, address] = /^Leaked ([\d,.]+) bytes at (0x\w+)/.exec(text) ?? [];
    return record('Leak', { text, size: number(size), address });
  }
  if (text.startsWith('Unused ')) return record('UnusedMemory', { text });

  const [source, ...destination] = [text, ...body].flatMap(raceAccess);
  if (source)
    return record('Analysis', {
      text: text.startsWith('Race ') ? 'Race condition' : text.replace(/ :$/, ''),
      source,
      destination,
    });

  const [, place] = detail(/^at (.+)/);
  const [, thread, block] = detail(/^by thread \(([\d,]+)\) in block \(([\d,]+)\)/);
  const [, address, fault] = detail(/^(?:Address|Access (?:to|at)) (0x\w+)(?: (is .+))?/);
  if (!place && !body.some((line) => line.startsWith('Saved host backtrace'))) return undefined;
  // A hardware exception is reported where the warp came to rest.
  const kind = /^(Warp|Lane|Device|Cluster) /i.test(text) ? 'Imprecise' : 'Precise';
  return {
    ...record(kind, { text: fault ? `${text} ${fault}` : text, address }),
    ...(thread && block && { who: { threadIdx: position(thread), blockIdx: position(block) } }),
    where: place ? deviceFrame(place) : undefined,
    deviceStack: { frame: labelled(body, 'Device Frame:', deviceFrame) },
  };
}

export function parseTextLog(text: string): TextLog {
  const log: TextLog = { records: [], messages: [] };
  for (const entry of entriesOf(text)) {
    const record = recordOf(entry);
    if (record) log.records.push(record);
    else log.messages.push(entry.head);
  }
  return log;
}

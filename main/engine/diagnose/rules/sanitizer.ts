import { plural } from '../../../../common/counts';
import { isUserSource } from '../../../../common/paths';
import type { SourceLocation } from '../../../../protocol/coordinates';
import type { Finding, FindingKind, FindingPlace, ThreadPosition } from '../../../../protocol/findings';
import { debugToLine, type SanitizerTool } from '../../../../protocol/sanitizer';
import type { Frame } from '../../../../protocol/session';
import { ApiLog, callerOf } from '../evidence/api-log';
import type { SanitizerFrame, SanitizerRecord } from '../sanitizer/records';
import { diagnoseApiErrors } from './failed-call';
import { heldAtExit, type Leak } from './leak';
import { at, threadName } from './wording';

const MAX_THREADS = 32;

const locationOf = (frame: SanitizerFrame | undefined): SourceLocation | undefined =>
  frame?.path && frame.line ? { file: frame.path, line: frame.line } : undefined;

const within = (frame: SanitizerFrame | undefined) => at(locationOf(frame)) || (frame?.func ? ` in ${frame.func}` : '');

const placeOf = (label: string, frame: SanitizerFrame | undefined): FindingPlace => ({
  label,
  location: locationOf(frame),
});

const hostFrames = ({ hostStack }: SanitizerRecord): Frame[] =>
  (hostStack?.frame ?? []).map(({ func, path, line, module, skipped }, level) => ({
    level,
    address: '0x0',
    function: func,
    file: skipped ? undefined : path,
    line,
    library: module && /\.so\b/.test(module) ? module : undefined,
  }));

const calledFrom = (record: SanitizerRecord) => callerOf(hostFrames(record)).location;

const deviceFrames = ({ where, deviceStack }: SanitizerRecord) => (where ? [where, ...(deviceStack?.frame ?? [])] : []);

/** From CUDA 13.1 on, the driver's reason comes as a record before that of the call. Alone, it failed no call. */
const DRIVER_LOG = /^CUDA API \w+: (.+)/;

const TOOLS: [RegExp, SanitizerTool][] = [
  [/^Race|hazard/, 'racecheck'],
  [/uninitialized|^Unused/i, 'initcheck'],
  [/^Barrier error|^Warpsync/, 'synccheck'],
];

/** Records of one kind at one place are one finding. `failed` says that the program crashed or exited with an error. */
export function findingsOf(records: SanitizerRecord[], failed: boolean): Finding[] {
  const calls = new ApiLog();
  const leaks: Leak[] = [];
  const groups = new Map<string, Group>();
  let reasons: string[] = [];
  for (const record of records) {
    const { api, result, error, message, text, source } = record.what;
    const reason = DRIVER_LOG.exec(text)?.[1];
    if (reason) {
      reasons.push(reason);
      continue;
    }
    if (api && result !== undefined)
      calls.add({ call: api, code: result, name: error, meaning: message }, hostFrames(record), reasons);
    else if (record.kind === 'Leak') leaks.push(leakOf(record));
    else {
      const place = record.where ? deviceFrames(record) : (source?.where ?? calledFrom(record));
      const key = JSON.stringify([text.replace(/\b(0x[0-9a-f]+|\d+)\b/g, ''), place]);
      groups.get(key)?.push(record) ?? groups.set(key, [record]);
    }
    reasons = [];
  }
  const found = [...groups.values()].map((group): Finding => {
    const [{ what, where, kind }] = group;
    const finding = (what.source ? race : where ? deviceError : copyError)(group);
    const [, tool = 'memcheck'] = TOOLS.find(([words]) => words.test(what.text)) ?? [];
    return {
      ...finding,
      evidence: [`${tool} says: ${what.text}`, ...finding.evidence],
      ...(kind === 'UnusedMemory' && { note: true, advice: 'Allocate less, or see why it is not written.' }),
      ...(group.length > 1 && { count: group.length }),
    };
  });
  const failedCalls = diagnoseApiErrors(calls, { faulted: records.some(({ where }) => where), failed });
  const debuggable = [...found, ...failedCalls].map((finding) => ({ ...finding, actions: debugActions(finding) }));
  return [...debuggable, ...heldAtExit(leaks)];
}

function leakOf(record: SanitizerRecord): Leak {
  const { location, library } = callerOf(hostFrames(record));
  return { bytes: record.what.size ?? 0, location, site: at(location) + (library ? ` by ${library}` : '') };
}

function debugActions({ location, threads }: Finding): Finding['actions'] {
  if (!location) return undefined;
  const [only] = threads ?? [];
  const label = only ? 'Debug to this line and thread' : 'Debug to this line';
  return [{ label, method: debugToLine.name, params: { location, only } }];
}

type Group = [SanitizerRecord, ...SanitizerRecord[]];

function threadsOf(group: Group): ThreadPosition[] {
  const all = group.flatMap(({ who }): ThreadPosition[] => {
    if (!who) return [];
    const { blockIdx: block, threadIdx: thread } = who;
    return [{ block: [block.x, block.y, block.z], thread: [thread.x, thread.y, thread.z] }];
  });
  return [...new Map(all.map((position) => [JSON.stringify(position), position])).values()];
}

const DEVICE_ERRORS: { words: RegExp; kind: FindingKind; advice: string }[] = [
  {
    words: /misaligned/i,
    kind: 'misaligned-address',
    advice: 'Make the address a multiple of the size of the access, or copy it byte by byte.',
  },
  {
    words: /uninitialized/i,
    kind: 'other',
    advice: 'Write this memory first: with cudaMemset, a copy or an earlier kernel.',
  },
  {
    words: /barrier|warpsync|diverg/i,
    kind: 'other',
    advice: 'Every thread that a barrier or its mask names must reach that same barrier: move it out of the branch.',
  },
  {
    words: /^Invalid __shared__/,
    kind: 'shared-overrun',
    advice: "Check the index against the array's size, and the dynamic shared size in the launch.",
  },
  {
    words: /^Invalid __|out of (bounds|range)|illegal address/i,
    kind: 'illegal-address',
    advice: 'Check the index against the size of the allocation, and that it has not been freed.',
  },
  { words: /stack overflow/i, kind: 'stack-overflow', advice: 'Recurse less deeply, or raise cudaLimitStackSize.' },
  { words: /assert/i, kind: 'assert', advice: 'Find out why the asserted condition is false in this thread.' },
  { words: /trap|breakpoint/i, kind: 'trap', advice: 'Find out what led this thread to the trap.' },
];

const plainWords = (text: string) =>
  text
    .replace(/^Invalid (?=.* is )/, 'A ')
    .replace(/__(\w+)__/g, '$1')
    .replace('of size ', 'of ')
    .replace(/\.$/, '');

function deviceError(group: Group): Finding {
  const [first] = group;
  const { text, address } = first.what;
  const { kind = 'other', advice = 'Debug to this line and look at the values.' } =
    DEVICE_ERRORS.find(({ words }) => words.test(text)) ?? {};
  const frames = deviceFrames(first);
  const own = frames.find(({ path, skipped }) => !skipped && isUserSource(path)) ?? first.where;
  const caller = calledFrom(first);
  const threads = threadsOf(group);
  const [one] = threads;
  const others = threads.length > 1 ? ` and ${threads.length - 1} more` : '';
  const who = one ? `, by ${threadName(one)}${others}` : '';
  return {
    kind,
    summary: `${plainWords(text)}${within(own)}${who}.`,
    advice,
    evidence: [],
    ...(!locationOf(own) && {
      missing: ['The sanitizer gives no source line: build with -lineinfo, or run it under the debugger.'],
    }),
    kernel: callerOf(hostFrames(first)).kernel ?? (first.kind === 'Imprecise' ? undefined : frames.at(-1)?.func),
    location: locationOf(own),
    places: [
      ...frames.map((frame) => placeOf(frame.func ?? 'device code', frame)),
      ...(caller ? [{ label: 'launched', location: caller }] : []),
    ],
    ...(one && {
      threads: threads.slice(0, MAX_THREADS),
      certainty: first.kind === 'Imprecise' ? 'suspected' : 'certain',
    }),
    ...(threads.length > MAX_THREADS && { threadCount: threads.length }),
    address,
    space: (['global', 'shared', 'local'] as const).find((space) => text.includes(`__${space}__`)),
    access: (['read', 'write', 'atomic'] as const).find((access) => text.includes(` ${access} `)),
  };
}

function race(group: Group): Finding {
  const [{ what, level }] = group;
  const name = (access: typeof what.source) => access?.direction?.toLowerCase() ?? 'access';
  const accesses = group.flatMap((record) => record.what.destination ?? []);
  const others = [...new Map(accesses.map((access) => [name(access) + within(access.where), access]))];
  const hazards = accesses.reduce((sum, { count = 0 }) => sum + count, 0);
  const source = what.source?.where;
  return {
    kind: 'race',
    summary: `The ${name(what.source)}${within(source)} races with the ${others.map(([words]) => words).join(' and the ')}, in shared memory.`,
    advice:
      level === 'Warning'
        ? 'The threads are of one warp: put __syncwarp() between the two.'
        : 'Put __syncthreads() between the two.',
    evidence: hazards > 0 ? [`It saw ${plural(hazards, 'hazard')}.`] : [],
    kernel: source?.func,
    location: locationOf(source),
    places: [placeOf(name(what.source), source), ...others.map(([, access]) => placeOf(name(access), access.where))],
    space: 'shared',
  };
}

/** An error that a call such as cudaMemcpy ran into, which has no device frame. */
function copyError([first]: Group): Finding {
  const { text, address } = first.what;
  const location = calledFrom(first);
  const advice = DEVICE_ERRORS.find(({ words }) => words.test(text))?.advice ?? "Check this call's pointers and sizes.";
  return {
    kind: 'other',
    summary: `${plainWords(text)}${at(location)}.`,
    advice,
    evidence: [],
    location,
    address,
  };
}

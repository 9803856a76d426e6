import { formatCheck } from '../../../../common/check-text';
import type { Check } from '../../../../protocol/doctor';
import type { Finding } from '../../../../protocol/findings';
import { version } from '../../../version';
import type { Session } from '../../control/session';
import { resolveLaunch } from '../../control/targets/resolve-launch';

/** Start-up shows the versions and settings, and the end shows what went wrong. */
const KEPT_LINES = { first: 200, last: 2000 };
const LINE_CHARS = 1000;
/** A shorter value, such as "1", is hidden only beside its name: it would match all over the log. */
const DISTINCTIVE_CHARS = 6;

export class TrafficLog {
  private readonly first: string[] = [];
  private last: string[] = [];
  private count = 0;
  private readonly began = performance.now();

  add(direction: 'sent' | 'received', line: string): void {
    // Twice what is shown, so that a value across the cut is still recognised. A slice would keep the whole line alive.
    const start = line.length > 2 * LINE_CHARS ? Buffer.from(line.slice(0, 2 * LINE_CHARS)).toString() : line;
    const entry = `${(performance.now() - this.began).toFixed(1)} ${direction === 'sent' ? '>' : '<'} ${start}`;
    (this.count++ < KEPT_LINES.first ? this.first : this.last).push(entry);
    if (this.last.length >= 2 * KEPT_LINES.last) this.last = this.last.slice(-KEPT_LINES.last);
  }

  lines(): string[] {
    const last = this.last.slice(-KEPT_LINES.last);
    const dropped = this.count - this.first.length - last.length;
    return [...this.first, ...(dropped > 0 ? [`(${dropped} lines left out)`] : []), ...last];
  }
}

export async function composeBugReport(
  env: Record<string, string>,
  session: Session | undefined,
  { checks, findings, traffic }: { checks: Check[]; findings: Finding[]; traffic: string[] },
): Promise<string> {
  const hide = valueHider([env, ...(session ? await environmentsOf(session) : [])]);
  const shorten = (line: string) => (line.length > LINE_CHARS ? `${line.slice(0, LINE_CHARS)}…` : line);
  const section = (title: string, lines: string[]) => [
    '',
    `## ${title}`,
    ...(lines.length > 0 ? lines.map(hide) : ['None.']),
  ];
  const runtime = process.versions.electron ? `Electron ${process.versions.electron}` : `Node.js ${process.version}`;
  return [
    '# Warplens bug report, format 1',
    `Warplens ${version}, ${runtime}, ${process.platform} ${process.arch}`,
    ...section('Session', session ? describeSession(session) : []),
    ...section('Doctor', checks.flatMap(formatCheck)),
    ...section(
      'Findings',
      findings.flatMap(({ kind, summary, evidence }) => [
        `${kind}: ${summary}`,
        ...evidence.map((line) => `  ${line}`),
      ]),
    ),
    ...section('MI log (milliseconds; > sent, < received)', traffic).map(shorten),
    '',
  ].join('\n');
}

function describeSession({ target, state }: Session): string[] {
  const { problem } = state;
  return [
    `Target: ${target.kind} ${state.workspace ?? ''}, ${target.connection ? `through ${target.connection.kind}` : 'local'}`,
    target.kind === 'launch' &&
      `Variables set: ${Object.keys({ ...target.baseEnv, ...target.env }).join(', ') || 'none'}`,
    state.debugger && `cuda-gdb ${state.debugger.version} at ${state.debugger.path}`,
    `Status: ${state.stop?.description ?? state.status}`,
    problem && `Problem: ${[problem.message, problem.detail].filter(Boolean).join('\n')}`,
  ].filter((line) => typeof line === 'string');
}

type Environment = Record<string, string | null>;

async function environmentsOf(session: Session): Promise<Environment[]> {
  const { target } = session;
  // A session that failed may have no host, or no program.
  const answers = await Promise.allSettled([
    (async () => (await session.host.context()).env)(),
    (async () => (target.kind === 'launch' ? (await resolveLaunch(session.host, target)).env : {}))(),
  ]);
  const known = answers.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : []));
  return [...known, ...(target.kind === 'launch' ? [target.baseEnv ?? {}, target.env] : [])];
}

const literally = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

/** Matches a value however often MI and C have escaped it: with backslashes, and bytes beyond ASCII in octal. */
const howeverEscaped = (value: string) =>
  value.replace(/\\+|./gsu, (char) => {
    if (char.startsWith('\\')) return '\\\\+';
    if (char === '"' || char === "'") return `\\\\*${char}`;
    if (char < '\x80') return literally(char);
    return `(?:${char}|${[...Buffer.from(char)].map((byte) => `\\\\+${byte.toString(8)}`).join('')})`;
  });

/** Puts a variable's name wherever its value shows, as it can in a path, in a string of the program, or in the console. */
function valueHider(environments: Environment[]): (line: string) => string {
  const variables = environments.flatMap((env) => Object.entries(env));
  // A value of several lines reaches the log a line at a time.
  const values = variables
    .flatMap(([name, value]) => (value ?? '').split('\n').map((part) => ({ name, part: part.slice(0, LINE_CHARS) })))
    .filter(({ part }) => part.length >= DISTINCTIVE_CHARS)
    .sort((a, b) => b.part.length - a.part.length);
  const anyValue = new RegExp(values.map(({ part }) => `(${howeverEscaped(part)})`).join('|') || '(?!)', 'g');
  const names = variables.map(([name]) => literally(name)).join('|') || '(?!)';
  const assignments = new RegExp(`(\\b(?:${names}) ?= ?|\\bset env\\w* \\w+[ =]+)(?:[^"\\\\]|\\\\.)+`, 'g');
  return (line) =>
    line
      .replace(assignments, '$1‹left out›')
      .replace(anyValue, (found, ...groups) => `‹$${values[groups.indexOf(found)]?.name}›`);
}

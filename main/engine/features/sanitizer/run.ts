import { WarplensError } from '../../../../protocol/errors';
import type { Finding } from '../../../../protocol/findings';
import type { SanitizerResult, SanitizerTool } from '../../../../protocol/sanitizer';
import type { LaunchTarget } from '../../../../protocol/target';
import { findTool } from '../../find-debugger';
import type { Command, Host } from '../../hosts/host';
import { resolveLaunch } from '../../targets/resolve-launch';
import { INSTALL_SANITIZER } from '../doctor/checks';
import { arrangeFindings } from '../findings/arrange';
import { buildFirst } from '../launching/build';
import { findingsOf } from './findings';
import { parseRecords } from './records';

/** One bad line fails in thousands of threads, and must not crowd out the next. A record takes about 3 KB. */
const MAX_RECORDS = 2000;
const MAX_FILE_BYTES = 32 * 2 ** 20;
const MAX_OUTPUT_CHARS = 2 ** 16;
const MAX_COMPLAINT_CHARS = 2000;

/** Without padding, a write just past an allocation lands in the next one and goes unseen. */
const TOOL_OPTIONS: Partial<Record<SanitizerTool, string[]>> = {
  memcheck: ['--padding', '256', '--leak-check', 'full'],
};

interface SanitizerOptions {
  root: string;
  tool: SanitizerTool;
  timeoutSeconds?: number;
  signal: AbortSignal;
  onOutput(output: string): void;
}

export async function runSanitizer(
  host: Host,
  target: LaunchTarget,
  options: SanitizerOptions,
): Promise<SanitizerResult> {
  const { tool, timeoutSeconds } = options;
  await buildFirst(host, target, { signal: options.signal });
  const [launch, program, scratch] = await Promise.all([
    resolveLaunch(host, target),
    findSanitizer(host, target, options.root),
    host.scratch(),
  ]);
  const [xmlPath, logPath] = [`${scratch}/sanitizer.xml`, `${scratch}/sanitizer.log`];
  const args = [
    ...['--tool', tool, ...(TOOL_OPTIONS[tool] ?? []), '--print-limit', `${MAX_RECORDS}`],
    ...['--xml', '--save', xmlPath, '--log-file', logPath, launch.program, ...launch.args],
  ];
  const { exit, output, timedOut } = await follow(host, { program, args, cwd: launch.cwd, env: launch.env }, options);
  const read = async (path: string) =>
    (await host.stat(path)) ? Buffer.from(await host.read(path, 0, MAX_FILE_BYTES)).toString() : '';
  const [xml, log] = await Promise.all([read(xmlPath), read(logPath)]);
  const { records, unreadable } = parseRecords(xml);
  const findings = findingsOf(records, tool);
  const said = log.replace(/^=+ ?/gm, '');
  const crashed = /process didn't terminate successfully/.test(said);

  if (timedOut) findings.push(timeoutFinding(tool, timeoutSeconds));
  else if (findings.every(({ note }) => note)) assertChecked(tool, said, output, unreadable, records.length);
  if (crashed && !findings.some(({ threads }) => threads)) findings.push(crashFinding(tool));
  const arranged = arrangeFindings([findings]);
  const [first] = arranged;
  if (first && (unreadable > 0 || records.length >= MAX_RECORDS))
    first.missing = [
      ...(first.missing ?? []),
      `Only ${records.length} of ${tool}'s records were read; there are more.`,
    ];
  return {
    findings: arranged,
    program: { ...(!timedOut && !crashed && { exitCode: exit.code, signal: exit.signal }), output },
  };
}

/** The one beside the chosen cuda-gdb fits the driver as well as that does. */
async function findSanitizer(host: Host, target: LaunchTarget, root: string): Promise<string> {
  const beside = target.debugger?.replace(/\/[^/]*$/, '/compute-sanitizer');
  if (beside && beside !== target.debugger && (await host.stat(beside))) return beside;
  const [found] = await findTool(host, root, 'compute-sanitizer');
  if (!found)
    throw new WarplensError('not-found', `There is no compute-sanitizer on ${host.label}.`, INSTALL_SANITIZER);
  return found;
}

/** Unlike `run`, it lets a program print without end, and keeps the last of it. */
async function follow(host: Host, command: Command, { signal, timeoutSeconds, onOutput }: SanitizerOptions) {
  signal.throwIfAborted();
  const child = host.spawn(command);
  child.stdin.end();
  let output = '';
  const streams = [child.stdout, child.stderr];
  const hear = (text: string) => {
    output = (output + text).slice(-MAX_OUTPUT_CHARS);
    onOutput(output);
  };
  for (const stream of streams) stream.setEncoding('utf8').on('data', hear);
  const timeout = timeoutSeconds
    ? AbortSignal.timeout(Math.min(Math.ceil(timeoutSeconds * 1000), 2 ** 31 - 1))
    : undefined;
  const kill = () => child.kill();
  for (const reason of [signal, timeout]) reason?.addEventListener('abort', kill);
  const exit = await child.exited;
  // A process that the program has left behind may print on, and the run would seem to be under way again.
  for (const stream of streams) stream.off('data', hear);
  signal.throwIfAborted();
  return { exit, output, timedOut: timeout?.aborted ?? false };
}

/** No alarm must mean a clean program, never a tool that could not look. */
function assertChecked(tool: SanitizerTool, said: string, output: string, unreadable: number, read: number): void {
  const detail = (said.trim() || output.trim()).slice(-MAX_COMPLAINT_CHARS);
  if (/before first instrumented API call/.test(said))
    throw new WarplensError(
      'refused',
      `The program ended before its first CUDA call, so ${tool} checked nothing.`,
      'Check its arguments and its output, and run the doctor.',
      `${detail}\n${output.slice(-MAX_COMPLAINT_CHARS)}`.trim(),
    );
  const clean =
    (read > 0 || /SUMMARY: 0 (errors|hazards)/.test(said)) &&
    !/^(Error: (?!process didn't terminate)|Internal Sanitizer Error)/m.test(said);
  if (!clean || unreadable > 0)
    throw new WarplensError(
      'refused',
      `${tool} could not check the program.`,
      'Fix what it reports; use the compute-sanitizer of the toolkit that fits the driver.',
      detail,
    );
}

const timeoutFinding = (tool: SanitizerTool, seconds: number | undefined): Finding => ({
  kind: 'hang',
  summary: `The program had not ended after ${seconds} s under ${tool}, and was killed.`,
  advice:
    'The sanitizer slows a program many times over: allow more time, or run without it to learn where it is stuck.',
  evidence: [],
});

const crashFinding = (tool: SanitizerTool): Finding => ({
  kind: 'host-crash',
  summary: `The program crashed on the host while it ran under ${tool}.`,
  advice: 'Run it under the debugger to see where.',
  evidence: [`${tool} says that the process did not end normally.`],
});

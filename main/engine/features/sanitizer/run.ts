import { WarplensError } from '../../../../protocol/errors';
import type { Finding } from '../../../../protocol/findings';
import type { SanitizerResult, SanitizerTool } from '../../../../protocol/sanitizer';
import type { LaunchTarget } from '../../../../protocol/target';
import { findTool } from '../../find-debugger';
import type { Command, Host } from '../../hosts/host';
import { type ResolvedLaunch, resolveLaunch } from '../../targets/resolve-launch';
import { INSTALL_SANITIZER } from '../doctor/checks';
import { buildFirst } from '../launching/build';
import {
  couldNotCheck,
  judgeLog,
  logOfText,
  logOfXml,
  MAX_LOG_BYTES,
  programCrashed,
  programFailed,
  type SanitizerLog,
} from './log';
import { needsPool, RAN_WITH_POOL, withoutPools } from './pools';

/** One bad line can fail in millions of threads, and a record takes about 3 KB. Past this, the result is incomplete. */
const MAX_RECORDS = 20_000;
const MAX_OUTPUT_CHARS = 2 ** 16;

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

type RunOptions = SanitizerOptions & { deadline?: AbortSignal };

export async function runSanitizer(
  host: Host,
  target: LaunchTarget,
  options: SanitizerOptions,
): Promise<SanitizerResult> {
  const { tool, timeoutSeconds } = options;
  await buildFirst(host, target, { signal: options.signal });
  const [launch, sanitizer, { env }] = await Promise.all([
    resolveLaunch(host, target),
    findSanitizer(host, target, options.root),
    host.context(),
  ]);
  const deadline = timeoutSeconds
    ? AbortSignal.timeout(Math.min(Math.ceil(timeoutSeconds * 1000), 2 ** 31 - 1))
    : undefined;
  const scratch = await host.scratch();
  const runWith = (name: string, more: Record<string, string>) =>
    runOnce(host, sanitizer, { ...launch, env: { ...launch.env, ...more } }, `${scratch}/${name}`, {
      ...options,
      deadline,
    });
  const unpooled = tool === 'memcheck' ? withoutPools({ ...env, ...launch.env }) : {};
  const first = await runWith('sanitizer', unpooled);
  const again = !first.timedOut && programFailed(first.log) && needsPool(unpooled, first.log.records, first.output);
  const { log, exit, output, timedOut } = again ? await runWith('pooled', {}) : first;
  const more = [...(timedOut ? [timeoutFinding(tool, timeoutSeconds)] : []), ...(again ? [RAN_WITH_POOL] : [])];
  const ended = !timedOut && !programCrashed(log);
  return {
    ...judgeLog(log, more, output),
    ...(timedOut && { incomplete: 'The rest of the program was not checked.' }),
    program: { ...(ended && { exitCode: exit.code, signal: exit.signal }), output },
  };
}

/** The records are taken from the XML, which has whole paths and stacks, and the tool's verdict from its text. */
async function runOnce(
  host: Host,
  sanitizer: string,
  { program, args, cwd, env }: ResolvedLaunch,
  stem: string,
  options: RunOptions,
) {
  const [xmlPath, textPath] = [`${stem}.xml`, `${stem}.log`];
  const own = [
    ...['--tool', options.tool, ...(TOOL_OPTIONS[options.tool] ?? []), '--print-limit', `${MAX_RECORDS}`],
    ...['--xml', '--save', xmlPath, '--log-file', textPath],
  ];
  const run = await follow(host, { program: sanitizer, args: [...own, program, ...args], cwd, env }, options);
  if (run.exit.error) throw run.exit.error;
  const read = async (path: string) => {
    const size = (await host.stat(path))?.size;
    return size ? new TextDecoder().decode(await host.read(path, 0, Math.min(size, MAX_LOG_BYTES))) : '';
  };
  const [xml, text] = await Promise.all([read(xmlPath).then(logOfXml), read(textPath).then(logOfText)]);
  if (!run.timedOut && text.messages.length === 0) throw couldNotCheck(run.output);
  const log: SanitizerLog = { ...text, records: xml.records, unreadable: xml.unreadable };
  return { ...run, log };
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
async function follow(host: Host, command: Command, { signal, deadline, onOutput }: RunOptions) {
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
  const kill = () => child.kill();
  for (const reason of [signal, deadline]) reason?.addEventListener('abort', kill);
  if (deadline?.aborted) kill();
  const exit = await child.exited;
  for (const reason of [signal, deadline]) reason?.removeEventListener('abort', kill);
  // A process that the program has left behind may print on, and the run would seem to be under way again.
  for (const stream of streams) stream.off('data', hear);
  signal.throwIfAborted();
  return { exit, output, timedOut: deadline?.aborted ?? false };
}

const timeoutFinding = (tool: SanitizerTool, seconds: number | undefined): Finding => ({
  kind: 'hang',
  summary: `The program had not ended after ${seconds} s under ${tool}, and was killed.`,
  advice:
    'The sanitizer slows a program many times over: allow more time, or run without it to learn where it is stuck.',
  evidence: [],
});

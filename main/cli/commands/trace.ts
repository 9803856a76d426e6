import type { Command } from 'commander';
import { WarplensError } from '../../../protocol/errors';
import { target as targetSchema } from '../../../protocol/target';
import { diagnoseTrace } from '../../engine/features/trace/diagnose';
import { openTraceFile, traceFile } from '../../engine/features/trace/files';
import { perfettoFile } from '../../engine/features/trace/perfetto';
import { traceStandalone } from '../../engine/features/trace/standalone';
import type { Trace } from '../../engine/features/trace/trace';
import { writablePlace, writeInPieces } from '../../engine/user-files';
import { readConfiguration, type SessionOptions, targetsOf, withEngine } from '../headless';
import { plainText } from '../output';
import { addConfigOptions, addLaunchOptions, addMachineOptions } from '../target-options';
import { printPieces, traceJson, traceText } from '../trace-output';

interface TraceOptions extends SessionOptions {
  timing?: boolean;
  perfetto?: string;
  out?: string;
}

async function obtainTrace(
  operands: string[],
  options: TraceOptions,
): Promise<{ trace: Trace; output?: string; seconds?: number }> {
  const usage = new WarplensError('bad-input', 'Name one program to run.', 'Give -- PROGRAM ARG..., or a saved trace.');
  if (operands.length === 0 && !options.configured) throw usage;
  const [target, ...others] = targetsOf(operands, options).map((given) => targetSchema.parse(given));
  if (target?.kind === 'dump' && others.length === 0 && !options.timing)
    return { trace: await openTraceFile(target.path) };
  if (target?.kind !== 'launch') throw usage;
  const interrupted = new AbortController();
  // Ctrl+C ends the program, and what it had done until then is still told.
  const onInterrupt = () => interrupted.abort();
  return withEngine((engine) => {
    process.removeAllListeners('SIGINT').on('SIGINT', onInterrupt);
    return traceStandalone(engine, target, {
      timing: options.timing ?? false,
      interrupt: interrupted.signal,
      input: process.stdin.isTTY ? undefined : process.stdin,
      onOutput: options.json ? undefined : (chunk, stream) => process[stream].write(chunk),
    });
  }).finally(() => {
    process.off('SIGINT', onInterrupt);
    process.stdin.destroy();
  });
}

export function traceCommand(program: Command): void {
  addConfigOptions(addLaunchOptions(addMachineOptions(program.command('trace'))))
    .description('launches, API calls and allocations')
    .hook('preAction', readConfiguration)
    .argument('[target...]', '-- PROGRAM ARG..., or a saved trace')
    .option('--timing', 'measure kernels and copies on the GPU, with CUPTI')
    .option('--perfetto <file>', 'also write the trace as JSON that Perfetto opens')
    .option('--out <file>', 'also save the trace, for the window or for this command')
    .option('--json', 'print one JSON object')
    .action(async (operands: string[], options: TraceOptions) => {
      const { perfetto, out } = options;
      for (const path of [perfetto, out]) if (path !== undefined) await writablePlace(path);
      const { trace, ...run } = await obtainTrace(operands, options);
      if (out !== undefined) await writeInPieces(out, traceFile(trace));
      if (perfetto !== undefined) await writeInPieces(perfetto, perfettoFile(trace));
      const findings = diagnoseTrace(trace);
      await printPieces(options.json ? traceJson(trace, findings, run) : [plainText(traceText(trace, findings))]);
      const { exit } = trace.notes;
      process.exitCode = findings.some(({ note }) => !note) || exit?.signal || exit?.exitCode ? 1 : 0;
    });
}

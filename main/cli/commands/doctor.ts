import { formatCheck, runDoctor } from '../../../protocol/doctor';
import { withEngine } from '../headless';
import { printResult, showProgress } from '../output';
import { addMachineOptions, machineOf, type TargetOptions } from '../target-options';
import type { Subcommand } from '.';

export const doctorCommand: Subcommand = (program) =>
  addMachineOptions(program.command('doctor'))
    .description('can this machine debug this program?')
    .argument('[program]', 'a program or a library to check as well')
    .option('--json', 'print one JSON object')
    .action(async (file: string | undefined, options: TargetOptions & { json?: boolean }) => {
      const checks = await withEngine((engine) => {
        showProgress('Checking the machine');
        return engine.call(runDoctor, { ...machineOf(options), program: file });
      });
      printResult(options, { checks }, () => checks.flatMap(formatCheck));
      if (checks.some(({ status }) => status === 'problem')) process.exitCode = 1;
    });

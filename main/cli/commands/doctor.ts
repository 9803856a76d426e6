import type { Command } from 'commander';
import { formatCheck } from '../../../common/check-text';
import { runDoctor } from '../../../protocol/doctor';
import { readConfiguration, type SessionOptions, withEngine } from '../headless';
import { printResult, showProgress } from '../output';
import { addConfigOptions, addMachineOptions, machineOf } from '../target-options';

export const doctorCommand = (program: Command) =>
  addConfigOptions(addMachineOptions(program.command('doctor')))
    .hook('preAction', readConfiguration)
    .description('can this machine debug this program?')
    .argument('[program]', 'a program or a library to check as well')
    .option('--json', 'print one JSON object')
    .action(async (file: string | undefined, options: SessionOptions) => {
      const { configured } = options;
      const named = configured?.kind === 'launch' && !configured.module ? configured.program : undefined;
      const checks = await withEngine((engine) => {
        showProgress('Checking the machine');
        return engine.call(runDoctor, { ...(configured ?? machineOf(options)), program: file ?? named });
      });
      printResult(options, { checks }, () => checks.flatMap(formatCheck));
      if (checks.some(({ status }) => status === 'problem')) process.exitCode = 1;
    });

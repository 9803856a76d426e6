import { Command, CommanderError } from 'commander';
import { toProblem } from '../../protocol/errors';
import { version } from '../version';
import { subcommands } from './commands';
import { launchWindow } from './launch-window';
import { printNotice } from './output';
import { refuseRepeatedOptions } from './repeated-options';
import { WINDOW_USAGE } from './window-request';

async function main(args: string[]): Promise<void> {
  const program = new Command('warplens')
    .description('A CUDA debugger that shows every GPU thread and says what went wrong.')
    .version(version)
    .exitOverride()
    .addHelpText('after', WINDOW_USAGE);
  for (const register of subcommands) register(program);
  refuseRepeatedOptions(program);
  const words = ['help', '-h', '--help', '-V', '--version', ...program.commands.map((command) => command.name())];
  if (words.includes(args[0] ?? '')) await program.parseAsync(args, { from: 'user' });
  else process.exitCode = await launchWindow(args);
}

let outputError: Error | undefined;
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` may close the pipe early.
  if (error.code !== 'EPIPE') outputError ??= error;
});
// Nor is a job ended because its output can no longer be copied there.
process.stderr.on('error', () => {});
process.on('exit', () => {
  if (!outputError) return;
  printNotice(`The output is incomplete: ${outputError.message}\nFree some space, or send it elsewhere.`);
  process.exitCode = 2;
});

export const finished = main(process.argv.slice(2)).catch((error) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  const { message, detail, remedy } = toProblem(error);
  printNotice([message, detail, remedy].filter(Boolean).join('\n'));
  process.exitCode = 2;
});

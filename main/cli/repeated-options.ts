import { isDeepStrictEqual } from 'node:util';
import type { Command } from 'commander';

/** Makes it an error to give an option a second value that would replace the first. Call it once all are declared. */
export function refuseRepeatedOptions(command: Command): Command {
  for (const option of command.options.filter(({ required, optional }) => required || optional)) {
    let earlier: string | undefined;
    command.on(`option:${option.name()}`, (given: string) => {
      // An option that collects its values now holds more than this one alone would give.
      const alone = option.parseArg ? option.parseArg<unknown>(given, undefined) : given;
      const replaced = isDeepStrictEqual(command.getOptionValue(option.attributeName()), alone);
      if (earlier !== undefined && earlier !== given && replaced)
        command.error(`error: option '${option.flags}' is given twice, as '${earlier}' and '${given}'. Give it once.`);
      earlier = given;
    });
  }
  command.commands.forEach(refuseRepeatedOptions);
  return command;
}

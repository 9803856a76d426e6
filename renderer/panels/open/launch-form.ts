import { WarplensError } from '../../../protocol/errors';
import type { LaunchTarget, TargetInput } from '../../../protocol/target';
import { joinWords, splitWords } from '../../../protocol/words';

/** A launch as the text of the dialog's fields. */
export interface LaunchForm {
  program: string;
  args: string;
  cwd: string;
  env: string;
  envFile: string;
  debugger: string;
  stopAtEntry: boolean;
}

export function formOf(target: LaunchTarget | undefined): LaunchForm {
  const env = Object.entries(target?.env ?? {}).map(([name, value]) =>
    value === null ? `unset ${name}` : `${name}=${/["'\n]|^\s|\s$/.test(value) ? joinWords([value]) : value}`,
  );
  return {
    program: target?.program ?? '',
    args: joinWords(target?.args ?? []),
    cwd: target?.cwd ?? '',
    env: env.join('\n'),
    envFile: target?.envFile ?? '',
    debugger: target?.debugger ?? '',
    stopAtEntry: target?.stopAtEntry ?? false,
  };
}

function parseVariable(line: string): [string, string | null] {
  const unset = /^unset\s+(\w+)$/.exec(line)?.[1];
  if (unset) return [unset, null];
  const [, name, value = ''] = /^(?:export\s+)?(\w+)=(.*)$/.exec(line) ?? [];
  if (!name)
    throw new WarplensError(
      'bad-input',
      `"${line}" sets no variable.`,
      'Write NAME=VALUE or unset NAME, one to a line.',
    );
  return [name, /^["']/.test(value) ? splitWords(value, `the value of ${name}`).join(' ') : value];
}

export function targetOf(form: LaunchForm): TargetInput {
  const optional = (text: string) => text.trim() || undefined;
  const program = optional(form.program);
  if (!program) throw new WarplensError('bad-input', 'No program is named.', 'Type its path, or browse for it.');
  const lines = form.env.split('\n').map((line) => line.trim());
  return {
    kind: 'launch',
    program,
    args: splitWords(form.args, 'the arguments'),
    cwd: optional(form.cwd),
    env: Object.fromEntries(lines.filter((line) => line && !line.startsWith('#')).map(parseVariable)),
    envFile: optional(form.envFile),
    debugger: optional(form.debugger),
    stopAtEntry: form.stopAtEntry || undefined,
  };
}

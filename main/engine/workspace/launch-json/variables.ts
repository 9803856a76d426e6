import { posix } from 'node:path';
import { WarplensError } from '../../../../protocol/errors';
import type { Workspace } from './workspace';

/** Replaces VS Code's variables. What a variable holds is not looked at again. */
export function substitute(text: string, { folder, env }: Workspace, protect = (value: string) => value): string {
  const known = new Map([
    ['workspaceFolder', folder],
    ['workspaceRoot', folder],
    ['cwd', folder],
    ['workspaceFolderBasename', posix.basename(folder)],
    ['userHome', env.HOME],
    ['pathSeparator', '/'],
    ['/', '/'],
  ]);
  return text.replace(/\$\{([^{}]*)\}/g, (whole, name: string) => {
    const variable = /^env[:.](.+)$/.exec(name)?.[1];
    const value = variable ? (Object.hasOwn(env, variable) ? env[variable] : '') : known.get(name);
    if (value !== undefined) return protect(value);
    // VS Code leaves what it does not know, such as a shell's own variable, as it is.
    if (!/^(\w+:[^-=?+]|file|relativeFile|lineNumber|selectedText|execPath|defaultBuildTask)/.test(name)) return whole;
    throw new WarplensError('unsupported', `${whole} has a value only inside VS Code`, 'Write the value in its place.');
  });
}

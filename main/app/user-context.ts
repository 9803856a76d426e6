import { app } from 'electron';

const ADDED_BY_CHROMIUM =
  /^(ELECTRON_|CHROME_|WARPLENS_PRIVATE_)|^(ORIGINAL_XDG_CURRENT_DESKTOP|GDK_BACKEND|NO_AT_BRIDGE|FC_FONTATIONS)$/;

/** The environment as the user had it, for cuda-gdb and the program. */
export function userEnvironment(): Record<string, string> {
  const { env } = process;
  const restored = {
    ...env,
    XDG_CURRENT_DESKTOP: env.ORIGINAL_XDG_CURRENT_DESKTOP ?? env.XDG_CURRENT_DESKTOP,
    DBUS_SESSION_BUS_ADDRESS: env.DBUS_SESSION_BUS_ADDRESS === 'disabled:' ? undefined : env.DBUS_SESSION_BUS_ADDRESS,
  };
  return Object.fromEntries(
    Object.entries(restored).filter(
      (entry): entry is [string, string] => entry[1] !== undefined && !ADDED_BY_CHROMIUM.test(entry[0]),
    ),
  );
}

/** The `warplens` command puts its arguments after `--`, where Chromium does not take them for its own. */
export function userArguments(): string[] {
  const dashes = process.argv.indexOf('--');
  if (dashes >= 0) return process.argv.slice(dashes + 1);
  return process.argv
    .filter((argument) => !argument.startsWith('-'))
    .slice(app.isPackaged && !process.defaultApp ? 1 : 2);
}

import { shellWord } from '../../../common/shell-words';

/** Null removes a variable. */
export type Variables = Record<string, string | null>;

const ENV = '/usr/bin/env';
const ADDED_BY_SHELLS = ['_', 'PWD', 'OLDPWD', 'SHLVL'];
const RESET_BY_SHELLS =
  /^(BASH\w*|SHELLOPTS|IFS|PS[0-4]|OPT(IND|ERR|ARG)|LINENO|PPID|E?UID|GROUPS|S?RANDOM|SECONDS|EPOCH\w+|HISTCMD)$/;
/** The toolkit's `cuda-gdb` is a bash script, whose own variables replace any of the same name. */
const RESET_BY_TOOLKIT = /^(OUTPUT|EXITCODE|PRINT_VERSION|WRAPPER_SCRIPT_DIR|CUDA_GDB\w*|arg|binary)$/;

const survivesShell = (name: string) =>
  /^[A-Za-z_]\w*$/.test(name) &&
  !ADDED_BY_SHELLS.includes(name) &&
  !RESET_BY_SHELLS.test(name) &&
  !RESET_BY_TOOLKIT.test(name);

/**
 * Gets an exact environment to a program that shells start. A shell drops names such as `a.b` and exported functions,
 * and sets variables of its own. So those, and all changes, travel as the values of plainly named variables, and
 * env(1) unpacks them as the last step. No value is in a script or a command line, and none acts on the shells.
 */
export class PackedEnvironment {
  /** To add to the first shell's environment. */
  readonly carriers: Record<string, string> = {};
  private readonly carrierOf = new Map<string, string | null>();

  /** One packed environment can travel inside another that has a different `prefix`. */
  constructor(prefix: string, inherited: Record<string, string>, changes: Variables) {
    const variables: Variables = {
      ...Object.fromEntries(ADDED_BY_SHELLS.map((name) => [name, null])),
      ...Object.fromEntries(Object.entries(inherited).filter(([name]) => !survivesShell(name))),
      ...changes,
    };
    for (const [name, value] of Object.entries(variables)) {
      const carrier = `${prefix}${this.carrierOf.size}`;
      this.carrierOf.set(name, value === null ? null : carrier);
      if (value !== null) this.carriers[carrier] = `${name}=${value}`;
    }
  }

  /**
   * Shell text that becomes "$@" through exactly one other program. "$1" must hold no `=`. `overrides` are written into
   * the text. Before coreutils 8.30 there is no -S, and the values are env's arguments for a moment.
   */
  exec(overrides: Variables = {}): string {
    const packed = [...this.carrierOf].filter(([name]) => !Object.hasOwn(overrides, name));
    const written = Object.entries(overrides);
    const removed = [...packed, ...written].flatMap(([name, value]) => (value === null ? [name] : []));
    const unset = [...Object.keys(this.carriers), ...removed].map((name) => `-u ${shellWord(name)}`).join(' ');
    const values = packed.flatMap(([, carrier]) => (carrier ? [`"\${${carrier}}"`] : [])).join(' ');
    const rest = written.flatMap(([name, value]) => (value === null ? [] : [shellWord(`${name}=${value}`)])).join(' ');
    return `${ENV} -S ' ' >/dev/null 2>&1 && exec ${ENV} ${unset} -S '-- ${values}' ${rest} "$@"
exec ${ENV} ${unset} -- ${values} ${rest} "$@"`;
  }
}

/** For a command that a host starts through a shell: the variables to add, the shell's script, and its "$@". */
export function packCommand(inherited: Record<string, string>, changes: Variables, program: string, args: string[]) {
  const packed = new PackedEnvironment('WARPLENS_COMMAND_', inherited, changes);
  // env would take the path for a variable.
  const words = [...(program.includes('=') ? ['nice', '-n', '0', '--'] : []), program, ...args];
  return { carriers: packed.carriers, script: packed.exec(), words };
}

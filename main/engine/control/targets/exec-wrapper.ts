import { shellWord } from '../../../../common/shell-words';
import { PackedEnvironment } from '../../hosts/environment';
import type { Command, HostTerminal } from '../../hosts/host';
import { runScript } from '../../hosts/run';
import type { SessionCore } from '../session-core';
import type { ResolvedLaunch } from './resolve-launch';

/**
 * Hands a launched program exactly the arguments, environment and input that were asked for. gdb's own `set args` and
 * `set environment` expand, trim and split what they are given, and would put secrets in the MI log.
 */
export class ExecWrapper {
  private readonly environment: PackedEnvironment;
  /** Under which cuda-gdb holds Warplens's own input, so that a file stays a file. */
  private readonly inputDescriptor: number | undefined;
  private redirections: string[] = [];

  constructor(
    private readonly session: SessionCore,
    private readonly launch: ResolvedLaunch,
    inherited: Record<string, string>,
  ) {
    this.environment = new PackedEnvironment('WARPLENS_PROGRAM_', inherited, launch.env);
    // sh knows no descriptor above 9.
    const spare = inherited.PMI_FD === '9' ? 8 : 9;
    this.inputDescriptor = session.options.passesInput && session.host.local ? spare : undefined;
  }

  get forProgram(): Pick<Command, 'env' | 'ownInput'> {
    return { env: this.environment.carriers, ownInput: this.inputDescriptor };
  }

  /** Returns the path of a script that defines the shell function `launch`. */
  async prepare(terminal: HostTerminal): Promise<string> {
    this.redirections = await this.redirectInput(terminal, `${await this.session.host.scratch()}/input`);
    return this.write();
  }

  /** Arguments given to `run` in the console replace the launch's. */
  async write(): Promise<string> {
    const { session, launch } = this;
    const folder = await session.host.scratch();
    const restored = Object.entries(session.restoredEnv).filter(([name]) => !(name in launch.env));
    const script = [
      'launch() {',
      `cd ${shellWord(launch.cwd)} || exit 127`,
      `[ $# -gt 1 ] || set -- "$1" ${launch.args.map(shellWord).join(' ')}`,
      ...linkPastEquals(launch.program, `${folder}/program`),
      ...this.redirections,
      this.environment.exec({ ...Object.fromEntries(restored), ...session.typedEnv, ...session.programEnv }),
      '}\n',
    ];
    await session.host.write(`${folder}/launch.sh`, script.join('\n'));
    return `${folder}/launch.sh`;
  }

  private async redirectInput({ inputPath }: HostTerminal, pipe: string): Promise<string[]> {
    const { host, options } = this.session;
    if (this.inputDescriptor) return [`exec <&${this.inputDescriptor} ${this.inputDescriptor}<&-`];
    if (!options.passesInput) return inputPath ? [`exec <${inputPath}`] : [];
    await runScript(host, 'mkfifo "$1"', [pipe]);
    host.spawn({ program: '/bin/sh', args: ['-c', 'exec cat >"$1"', 'sh', pipe], ownInput: 0 });
    return [`exec <${pipe}`];
  }
}

/** env would take a path such as `runs/lr=0.1/train` for a variable, so a link stands for it up to the last such part. */
function linkPastEquals(program: string, link: string): string[] {
  const [, head, tail = ''] = /^(.*=[^/]*)(.*)$/s.exec(program) ?? [];
  return head ? [`ln -sfn ${shellWord(head)} ${link}`, 'shift', `set -- ${shellWord(link + tail)} "$@"`] : [];
}

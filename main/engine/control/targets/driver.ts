import type { Abilities, Target } from '../../../../protocol/target';
import type { DebuggerRequest } from '../../backends/cuda-gdb/find-debugger';
import type { Halt } from '../../backends/cuda-gdb/halt';

/** The console's form of the command that starts a program. */
export interface RunRequest {
  typed: string;
  stopAtEntry: boolean;
}

/** What differs between launching, attaching and opening a dump. */
export interface TargetDriver {
  readonly abilities: Abilities;
  /** After `check`: the program's file, or the dump as cuda-gdb reads it, unpacked. */
  file?: string;
  /** After `check`: the program is a Python interpreter. */
  runsPython?: boolean;
  /** After `check`: where the program itself keeps sources that it generates. */
  generatedSources?: string;
  /** After `check`: the target as the start page remembers it, with paths that hold in any folder. */
  remembered?: Target;
  /** Before cuda-gdb starts: refuses a target that cannot work, with the cause and the remedy. */
  check(): Promise<{ workspace: string; debuggerArgs?: string[] } & Pick<DebuggerRequest, 'forProgram'>>;
  /** Returns the first stop, for a target that is stopped once it is loaded. */
  load(): Promise<{ halt: Halt; reason: 'attach' | 'dump' } | undefined>;
  run?(request?: RunRequest): Promise<void>;
  /** Lets go of the program before cuda-gdb exits. */
  release?(): Promise<void>;
  /** Once cuda-gdb has gone: undoes what it left in a program that it never let go of. Does not throw. */
  recover?(): Promise<void>;
}

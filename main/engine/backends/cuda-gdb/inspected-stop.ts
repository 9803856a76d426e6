import type { SessionState, StopInfo } from '../../../../protocol/session';
import type { Host } from '../../hosts/host';
import type { Connection, StoppedProgram } from './connection';
import type { Halt } from './halt';

/** What reading values and memory takes of a `Stop`. A function that takes one is called outside any transaction. */
export interface InspectedStop extends StoppedProgram {
  readonly info: StopInfo;
  readonly halt: Halt;
  readonly session: { readonly gdb: Connection; readonly host: Host; readonly state: SessionState };
}

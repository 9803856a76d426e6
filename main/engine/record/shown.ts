import { WarplensError } from '../../../protocol/errors';
import { sourceOrigin } from '../../../protocol/sources';
import { savedTrace, shownTrace } from '../../../protocol/trace';
import type { Session } from '../control/session';
import type { SavedFile } from '../control/targets/saved-file';
import type { Engine, PerSession } from '../engine';
import { summarise } from './describe';
import { openSavedTrace } from './files';
import type { LiveTrace } from './live';
import type { Pauses } from './pauses';
import type { Trace } from './trace';

/** That of a dump stays empty. */
export interface Recording {
  live: LiveTrace;
  pauses: Pauses;
}

/** The traces that a query can name: the file that was opened, and each session's own and its timing run. */
export class OpenTraces {
  private saved: Trace | undefined;

  constructor(
    private readonly engine: Engine,
    readonly of: PerSession<Recording>,
  ) {}

  showSaved(trace: Trace | undefined): void {
    this.saved = trace;
    this.engine.publish(savedTrace, trace && summarise(trace, false));
  }

  async open(file: SavedFile, signal?: AbortSignal): Promise<void> {
    const trace = await openSavedTrace(this.engine, file, signal);
    const info = await this.engine.withHost(file.connection, (host) => host.stat(file.path), signal);
    this.engine.publish(sourceOrigin, { ...file, recordedMs: info?.modifiedMs });
    this.showSaved(trace);
  }

  shownFor(session: Session | undefined): Trace {
    const id = this.saved?.id ?? session?.latest(shownTrace)?.id;
    if (id === undefined) throw new WarplensError('wrong-state', 'There is no trace.', 'Launch a program first.');
    return this.require(id);
  }

  require(id: number): Trace {
    const live = this.engine.sessions.map((session) => this.of(session).live);
    const trace = [this.saved, ...live.flatMap(({ trace, timed }) => [trace, timed])].find((open) => open?.id === id);
    if (!trace) throw new WarplensError('stale', 'Another trace is shown now.');
    return trace;
  }
}

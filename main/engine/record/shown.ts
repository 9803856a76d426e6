import { WarplensError } from '../../../protocol/errors';
import { shownTrace } from '../../../protocol/trace';
import { attached } from '../attached';
import type { Engine } from '../engine';
import { summarise } from './describe';
import type { Trace } from './trace';

/** Which trace the panels show: the session's, unless a timing run or a file stands in front of it. */
class ShownTraces {
  private live: Trace | undefined;
  private other: Trace | undefined;

  constructor(private readonly engine: Engine) {}

  get shown(): Trace | undefined {
    return this.other ?? this.live;
  }

  require(id = this.shown?.id): Trace {
    if (id === undefined) throw new WarplensError('wrong-state', 'There is no trace.', 'Launch a program first.');
    const trace = [this.other, this.live].find((candidate) => candidate?.id === id);
    if (!trace) throw new WarplensError('stale', 'Another trace is shown now.');
    return trace;
  }

  setLive(trace: Trace | undefined): void {
    this.live = trace;
    this.show(undefined);
  }

  show(trace: Trace | undefined): void {
    this.other = trace;
    this.publish();
  }

  publish(): void {
    const { shown } = this;
    const before = this.engine.latest(shownTrace);
    if (shown?.id !== before?.id || shown?.revision !== before?.revision)
      this.engine.publish(shownTrace, shown && summarise(shown, shown === this.live));
  }
}

export const shownTraces = attached((engine: Engine) => new ShownTraces(engine));

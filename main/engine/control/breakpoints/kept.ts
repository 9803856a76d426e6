import { z } from 'zod';
import { breakpointOptions, MAX_BREAKPOINTS, place as placeSchema } from '../../../../protocol/breakpoints';
import type { Session } from '../session';
import { anchorSchema } from './anchor';
import type { Entry } from './entry';

const storedBreakpoint = breakpointOptions.extend({
  place: placeSchema,
  anchor: anchorSchema.optional().catch(undefined),
  binary: z.string().optional(),
});

type Kept = Pick<Entry, 'place' | 'options' | 'anchor' | 'binary' | 'report'>;

const toStored = (entries: Kept[]) =>
  entries
    .filter(({ place, report }) => place.kind !== 'other' && !report?.temporary)
    .map(({ place, anchor, binary, options }) => ({ place, anchor, binary, ...options }));

/** The breakpoints of a session's workspace in the settings file, which is written only when they change. */
export class KeptBreakpoints {
  private saved = '[]';

  constructor(private readonly session: Session) {}

  private get key(): string {
    return `breakpoints.${this.session.state.workspace}`;
  }

  /** One that this release cannot read does not take the others with it. */
  load(): Kept[] {
    const { store } = this.session;
    store.reload();
    const kept = store
      .get(this.key, z.array(z.unknown()), [])
      .slice(0, MAX_BREAKPOINTS)
      .flatMap((item) => storedBreakpoint.safeParse(item).data ?? [])
      .map(({ place, anchor, binary, ...options }) => ({ place, anchor, binary, options }));
    this.saved = JSON.stringify(toStored(kept));
    return kept;
  }

  save(entries: Entry[]): void {
    const stored = toStored(entries);
    if (JSON.stringify(stored) === this.saved) return;
    this.saved = JSON.stringify(stored);
    this.session.store.set(this.key, stored);
  }
}

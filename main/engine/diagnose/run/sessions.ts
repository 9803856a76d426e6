// The short sessions in which a recorded process's dump, core or live state is looked at.
import { collectFindings, type Finding } from '../../../../protocol/findings';
import type { StoredFinding } from '../../../../protocol/run';
import type { Target } from '../../../../protocol/target';
import type { Session } from '../../control/session';
import { UnopenedDump } from '../../control/targets/dump';
import type { Engine } from '../../engine';
import { excerptAt, withExcerpts } from '../excerpt';

/** Which machine, cuda-gdb and sources. */
export type Debugging = Pick<Target, 'connection' | 'debugger' | 'sourceFolders'>;

/** A dump that cuda-gdb cannot open has a session too, which may have findings from the file itself. */
export async function inSession<T>(engine: Engine, target: Target, body: (session: Session) => Promise<T>): Promise<T> {
  const starting = engine.startSession(target, false);
  const session = engine.sessions.find((one) => one.target === target);
  try {
    await starting.catch(async (error) => {
      const told = error instanceof UnopenedDump && session && (await findingsIn(engine, session));
      if (!told || told.length === 0) throw error;
    });
    return await body(session ?? (await starting));
  } finally {
    if (session) await engine.closeSession(session);
  }
}

export const findingsIn = (engine: Engine, { id }: Session) => engine.call(collectFindings, undefined, { session: id });

/** Buttons, the warning about continuing and cuda-gdb's number for a kernel mean something only in that session. */
export const toStored = (engine: Engine, session: Session, findings: Finding[]): Promise<StoredFinding[]> =>
  Promise.all(
    findings.map(({ actions, warning, kernelId, ...finding }) =>
      withExcerpts(finding, (location) => {
        session.namedSources.add(location.file);
        return excerptAt(engine, session.id, location);
      }),
    ),
  );

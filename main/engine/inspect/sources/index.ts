import { posix } from 'node:path';
import { baseName } from '../../../../common/paths';
import type { SourceLocation } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import { findingsState } from '../../../../protocol/findings';
import {
  adoptSource,
  checkSource,
  entrySource,
  listSources,
  locateSource,
  openInEditor,
  readSource,
  sourceOrigin,
  sourceRevision,
} from '../../../../protocol/sources';
import { fileOfMain } from '../../backends/cuda-gdb/source-files';
import type { Session } from '../../control/session';
import { compareWithBuild, mismatchWarning } from '../../control/sources/compare';
import { findSource, learnMove, sourceLines } from '../../control/sources/lookup';
import { allSources, namesakes, rememberSource, requireNamed } from '../../control/sources/names';
import { readFound, versionOf } from '../../control/sources/source-file';
import type { Feature } from '../../engine';
import type { FoundFile } from '../../hosts/paths';
import { assertGranted, namingSources } from '../../workspace/granted-files';
import { startEditor } from './external-editor';
import { checkSavedSource, locateSavedSource, withSavedSource } from './saved';

/** Finding, reading and listing source files. */
export const sourcesFeature: Feature = (engine) => {
  engine.onSession((session) => {
    session.on('changed', () => {
      const file = session.state.selection?.frame.file;
      if (file) session.namedSources.add(file);
    });
  });

  const forgetNames = () => engine.sessions.length === 0 && engine.granted.sources.clear();
  engine.subscribe(({ name }) => name === sourceOrigin.name && forgetNames());
  engine.onClose(() => engine.granted.sources.clear());

  const nameIn = (session: Session, asked: string) => {
    namingSources(engine, session.latest(findingsState));
    if (engine.granted.sources.has(asked)) session.namedSources.add(asked);
    return requireNamed(session, asked);
  };

  const withSource = async <Result>(
    session: Session | undefined,
    asked: string,
    use: (file: string, found: FoundFile | undefined) => Result | Promise<Result>,
  ) => {
    if (!session) return withSavedSource(engine, asked, (found) => use(asked, found));
    const file = await nameIn(session, asked);
    return use(file, await findSource(session, file));
  };

  engine.handle(readSource, ({ file: asked }, { session }) =>
    withSource(session, asked, async (file, found) => {
      if (!found) return undefined;
      const [content, path] = await Promise.all([readFound(found), found.host.realPath(found.path)]);
      if (session) rememberSource(session, file);
      return { file, path: path ?? found.path, text: content, version: versionOf(found) };
    }),
  );

  engine.handle(checkSource, ({ file: asked }, { session }) =>
    withSource(session, asked, async (file, found) => {
      if (!found) return undefined;
      if (!session) return checkSavedSource(engine, file, found);
      const match = await compareWithBuild(session, file, found);
      const warning = mismatchWarning(session, match, found, file);
      return { version: versionOf(found), match, outdated: warning !== undefined, warning };
    }),
  );

  engine.handle(listSources, (_, { session }) => (session ? allSources(session) : [...engine.granted.sources].sort()));

  engine.handle(locateSource, async ({ file, path }, { session }) => {
    assertGranted(engine, path);
    if (!session) return locateSavedSource(engine, file, path);
    await learnMove(session, await nameIn(session, file), path);
    session.publish(sourceRevision, session.latest(sourceRevision) + 1);
  });

  engine.handle(adoptSource, async ({ path }, { session }) => {
    assertGranted(engine, path);
    if (!session) return namingSources(engine, { file: path, line: 1 }).file;
    const names = (await namesakes(session, path)).map(({ file }) => file);
    const found = await Promise.all(names.map((name) => findSource(session, name)));
    const file = names.find((_, at) => found[at]?.path === path) ?? path;
    if (!session.host.local && file === path) await learnMove(session, path, path);
    session.namedSources.add(file);
    return file;
  });

  engine.handle(entrySource, async (_, { session }) => {
    const entry = (await scriptOf(session)) ?? (await mainOf(session));
    if (entry) session.namedSources.add(entry.file);
    return entry;
  });

  engine.handle(openInEditor, ({ file: asked, line }, { session }) =>
    withSource(session, asked, (file, found) => {
      if (found?.host.local) return startEditor(engine, found.path, line);
      throw new WarplensError(
        'not-found',
        found ? `${baseName(file)} is on ${found.host.label}.` : `${file} was not found.`,
        'Locate a copy on this machine first.',
      );
    }),
  );
};

async function scriptOf({ driver, host, target: given }: Session): Promise<SourceLocation | undefined> {
  const target = driver.remembered ?? given;
  if (target.kind !== 'launch') return undefined;
  const words = /^(python|pytest)/.test(baseName(target.program)) ? target.args : [target.program];
  // pytest names one test as FILE::TEST.
  const script = words.map((word) => word.replace(/::.*/s, '')).find((word) => word.endsWith('.py'));
  const file = script && (await host.realPath(posix.resolve((await host.context()).cwd, target.cwd ?? '.', script)));
  return file ? { file, line: 1 } : undefined;
}

async function mainOf(session: Session): Promise<SourceLocation | undefined> {
  const file = await fileOfMain(session.gdb);
  if (!file) return undefined;
  const at = (await sourceLines(session, file))?.findIndex((line) => /^\s*(?:int\s+|auto\s+)?main\s*\(/.test(line));
  return { file, line: Math.max(at ?? 0, 0) + 1 };
}

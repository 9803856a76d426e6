import { WarplensError } from '../../../protocol/errors';
import type { SavedRun } from '../../../protocol/run';
import type { SavedFile } from '../control/targets/saved-file';
import type { Engine } from '../engine';
import { pathResolver } from '../hosts/paths';
import { inParallel } from '../parallel';
import { readRun } from '../record/run-folder';
import { completeRecording, DIAGNOSES_AT_ONCE } from './run/account';
import type { Debugging } from './run/sessions';

/** Undefined if the path is no folder. */
export const readWholeRun = (
  engine: Engine,
  { path, connection, debugger: gdb, sourceFolders }: SavedFile & Debugging,
): Promise<SavedRun | undefined> =>
  engine.withHost(connection, async (host) => {
    const folder = (await pathResolver(host))(path);
    if ((await host.stat(folder))?.kind !== 'folder') return undefined;
    const run = await readRun(host, folder);
    const completed = await inParallel(run.recordings, DIAGNOSES_AT_ONCE, async (recording) => {
      const isDamaged = run.unreadable.some((file) => file.path.startsWith(`${recording.folder}/`));
      const isWhole = recording.run.endedAt !== undefined && !isDamaged;
      return isWhole
        ? recording
        : completeRecording(engine, host, recording, { connection, debugger: gdb, sourceFolders });
    });
    if (completed.length > 0) return { ...run, recordings: completed };
    const [unreadable] = run.unreadable;
    if (unreadable)
      throw new WarplensError(
        'bad-input',
        `Nothing in ${path} could be read: ${unreadable.message}`,
        'Read it with the Warplens that saved it, or copy it again.',
      );
    const remedy = 'Name the folder that was given to warplens report --save, or the dumps in this one.';
    throw new WarplensError('bad-input', `${path} is a folder, but holds no saved run.`, remedy);
  });

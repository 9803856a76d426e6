import { WarplensError } from '../../../../protocol/errors';
import type { Connection } from '../../../../protocol/target';
import type { Engine } from '../../engine';
import type { Host } from '../../hosts/host';
import { doesNotExist, pathResolver } from '../../hosts/paths';
import { describeFile, identifyFile } from '../../workspace/file-kind';
import { cannotUnpack, isPacking, type Unpacked, unpack } from './packed';

/** A trace or a log, which Warplens reads itself. */
export interface SavedFile {
  path: string;
  connection?: Connection;
}

/** Runs `body` on the file, or on the first `limit` bytes of its content if it is packed. */
export function withContent<T>(
  engine: Engine,
  file: SavedFile,
  limit: number,
  signal: AbortSignal | undefined,
  body: (host: Host, content: Pick<Unpacked, 'path' | 'damage'>) => Promise<T>,
): Promise<T> {
  const read = async (host: Host) => {
    const path = (await pathResolver(host))(file.path);
    const kind = await identifyFile(host, path);
    if (kind === 'missing') throw doesNotExist(host, path);
    if (kind === 'folder' || kind === 'special')
      throw new WarplensError('bad-input', `${path} is ${describeFile(kind)}.`, 'Name a file.');
    if (!isPacking(kind)) return body(host, { path });
    const content = await unpack(host, path, kind, limit);
    if (content.damage && content.size === 0) throw cannotUnpack(path, content.damage);
    return body(host, content);
  };
  return engine.withHost(file.connection, read, signal);
}

/** For a reader that takes a plain file on this machine, and refuses one of more than `maxBytes`. */
export const withLocalCopy = <T>(
  engine: Engine,
  file: SavedFile,
  maxBytes: number,
  body: (path: string) => Promise<T>,
) =>
  withContent(engine, file, maxBytes + 1, undefined, (host, { path, damage }) => {
    if (damage) throw cannotUnpack(file.path, damage);
    if (host.local) return body(path);
    return engine.withHost(undefined, async (here) => {
      const copy = `${await here.scratch()}/copy`;
      await here.write(copy, await host.read(path, 0, maxBytes + 1));
      return body(copy);
    });
  });

import { posix } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import { WarplensError } from '../../../../protocol/errors';
import type { ConfigurationPlace } from '../../../../protocol/launching';
import type { Connection } from '../../../../protocol/target';
import type { Host } from '../../hosts/host';
import { doesNotExist, pathResolver } from '../../hosts/paths';
import type { WorkspaceContext } from '../context';

const MAX_BYTES = 2 ** 20;
const MAX_CONFIGURATIONS = 500;

const launchFile = z.object({ configurations: z.array(z.unknown()).max(MAX_CONFIGURATIONS) });
const entry = z.looseObject({ name: z.string() });

/** A folder with a `.vscode/launch.json`. */
export interface Workspace {
  path: string;
  folder: string;
  /** To the machine that the folder is on. */
  connection?: Connection;
  env: Record<string, string>;
  entries: z.infer<typeof entry>[];
  /** The content of tasks.json. It may be missing or broken as long as no configuration names a task. */
  tasks(): unknown;
}

/** Looks in the folder, and then above it. */
export function findWorkspace(context: WorkspaceContext, place: ConfigurationPlace, signal?: AbortSignal) {
  const connection = place.folder ? place.connection : undefined;
  const find = async (host: Host): Promise<Workspace | undefined> => {
    const { env } = await host.context();
    const start = (await pathResolver(host))(place.folder ?? '.');
    if (place.folder && !(await host.stat(start))) throw doesNotExist(host, `The folder ${start}`);
    const folders = start.split('/').map((_, at, names) => names.slice(0, names.length - at).join('/') || '/');
    const found = await Promise.all(folders.map((folder) => host.stat(posix.join(folder, '.vscode/launch.json'))));
    const folder = folders.find((_, at) => found[at]);
    if (!folder) return undefined;
    const [path, tasksPath] = [posix.join(folder, '.vscode/launch.json'), posix.join(folder, '.vscode/tasks.json')];
    const [launchText, tasksText] = await Promise.all([
      readText(host, path),
      host
        .stat(tasksPath)
        .then((info) => (info ? readText(host, tasksPath) : ''))
        .catch((error: Error) => error),
    ]);
    const tasks = () => {
      if (tasksText instanceof Error) throw tasksText;
      return parseJson(tasksText, tasksPath);
    };
    return { path, folder, connection, env, entries: parseEntries(launchText, path), tasks };
  };
  return context.withHost(connection, find, signal);
}

export async function requireWorkspace(context: WorkspaceContext, place: ConfigurationPlace): Promise<Workspace> {
  const workspace = await findWorkspace(context, place);
  if (workspace) return workspace;
  const message = `There is no .vscode/launch.json in or above ${place.folder ?? context.options.cwd}.`;
  throw new WarplensError('not-found', message, "Start in the project's folder, or name it with --folder.");
}

async function readText(host: Host, path: string): Promise<string> {
  if ((await host.stat(path))?.kind !== 'file') throw new WarplensError('bad-input', `${path} is not a file.`);
  const bytes = await host.read(path, 0, MAX_BYTES + 1);
  if (bytes.length > MAX_BYTES) throw new WarplensError('too-large', `${path} is over 1 MiB.`, 'Check what wrote it.');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new WarplensError('bad-input', `${path} is not UTF-8 text.`, 'Save it as UTF-8.');
  }
}

export function parseEntries(text: string, path: string): Workspace['entries'] {
  const { data } = launchFile.safeParse(parseJson(text, path));
  if (!data) {
    const remedy = `Write {"configurations": [...]}, with at most ${MAX_CONFIGURATIONS} entries.`;
    throw new WarplensError('bad-input', `${path} has no list of configurations.`, remedy);
  }
  return data.configurations.flatMap((candidate) => entry.safeParse(candidate).data ?? []);
}

function parseJson(text: string, path: string): unknown {
  const errors: ParseError[] = [];
  let value: unknown;
  try {
    value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch {
    throw new WarplensError('bad-input', `${path} is nested too deeply.`, 'Check what wrote it.');
  }
  const [first] = errors;
  if (!first) return value;
  const lines = text.slice(0, first.offset).split(/\r\n|\r|\n/);
  const cause = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  const where = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  throw new WarplensError('bad-input', `${path} cannot be read at ${where}: ${cause}.`, 'Correct the JSON there.');
}

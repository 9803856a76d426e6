import { mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import type { Problem } from '../../../protocol/errors';

const VERSION = 1;
const storedFile = z.object({ version: z.number().int().positive(), values: z.record(z.string(), z.unknown()) });
type StoredFile = z.infer<typeof storedFile>;

/**
 * What survives a restart: `{version, values}` in one JSON file, and a copy beside it for when that is damaged.
 * Several windows share the file, so a write changes only the keys that this one set. Without a path it is memory only.
 */
export class Store {
  private values = new Map<string, unknown>();
  private readonly unsaved = new Map<string, unknown>();
  private fromNewerRelease = false;

  /** `onProblem` gets the trouble met while loading or saving, for the user to read. */
  constructor(
    private readonly path?: string,
    private readonly onProblem: (problem: Problem) => void = () => {},
  ) {
    this.reload();
  }

  /** A stored value that does not fit the schema gives the fallback, and stays in the file until it is set. */
  get<T>(key: string, schema: z.ZodType<T>, fallback: T): T {
    const parsed = schema.safeParse(this.values.get(key));
    return parsed.success ? parsed.data : fallback;
  }

  /** The values whose keys start with `prefix`, by the rest of the key. */
  withPrefix(prefix: string): Record<string, unknown> {
    const matching = [...this.values].filter(([key]) => key.startsWith(prefix));
    return Object.fromEntries(matching.map(([key, value]) => [key.slice(prefix.length), value]));
  }

  set(key: string, value: unknown): void {
    this.unsaved.set(key, value);
    this.reload();
    if (!this.path || this.fromNewerRelease) return;
    const content = `${JSON.stringify({ version: VERSION, values: Object.fromEntries(this.values) }, null, 1)}\n`;
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      // Recent targets hold environment values, so the file is private.
      for (const path of [this.path, `${this.path}.copy`]) writeFileAtomic.sync(path, content, { mode: 0o600 });
      this.unsaved.clear();
    } catch (error) {
      this.onProblem({
        code: 'storage',
        message: `Settings could not be saved to ${this.path}: ${(error as Error).message}`,
        remedy:
          'Free some space or fix the permissions. What was saved before is intact, and the next change tries again.',
      });
    }
  }

  /** Picks up what other windows have saved. */
  reload(): void {
    const stored = this.path ? this.read(this.path) : undefined;
    this.values = new Map([...(stored ? Object.entries(stored.values) : this.values), ...this.unsaved]);
    if (!stored || stored.version <= VERSION || this.fromNewerRelease) return;
    this.fromNewerRelease = true;
    this.onProblem({
      code: 'storage',
      message: `${this.path} was written by a newer Warplens, so changes made here are not saved.`,
      remedy: 'Update Warplens.',
    });
  }

  private read(path: string): StoredFile | undefined {
    const stored = parseFile(path);
    if (typeof stored === 'object') return stored;
    const copy = parseFile(`${path}.copy`);
    if (stored === 'missing') return undefined;
    const keptAs = `${path}.damaged-${Date.now()}`;
    try {
      renameSync(path, keptAs);
      if (typeof copy === 'object') writeFileAtomic.sync(path, JSON.stringify(copy), { mode: 0o600 });
    } catch {
      // The next save reports a folder that cannot be written.
    }
    this.onProblem({
      code: 'storage',
      message: `The settings file was damaged. ${typeof copy === 'object' ? 'Its last good copy is in use.' : 'Defaults are in use.'}`,
      remedy: `The damaged file is kept as ${keptAs}.`,
    });
    return typeof copy === 'object' ? copy : undefined;
  }
}

function parseFile(path: string): StoredFile | 'missing' | 'damaged' {
  try {
    return storedFile.parse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  } catch (error) {
    return ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '') ? 'missing' : 'damaged';
  }
}

import { consoleCommand } from '../../../../gdbmi/commands';
import { type Connection, ignoreRefusal, type Transaction } from './connection';
import type { CudaGdb } from './cuda-gdb';
import { readFrames } from './frames';

/** Deeper than this, a Python stack is only the interpreter calling itself. */
const MAX_FRAMES = 301;

/** Reads the symbols of host libraries only when asked to. */
export class LibrarySymbols {
  private readonly loaded = new Set<string>();
  /** 12.4 names no library for a return address just past its code, where a last call that never returns points. */
  private readonly endingAt = new Map<bigint, string>();

  constructor(private readonly gdb: CudaGdb) {
    gdb
      .on('libraryUnloaded', ({ hostPath }) => this.loaded.delete(hostPath))
      .on('libraryLoaded', ({ hostPath, ends }) => {
        for (const end of ends) this.endingAt.set(BigInt(end), hostPath);
      });
  }

  async defer(): Promise<void> {
    await this.gdb.send('-gdb-set auto-solib-add off');
  }

  /** Also those of the libraries to come. */
  async loadAll({ send }: Connection): Promise<void> {
    await Promise.all([send('-gdb-set auto-solib-add on'), send(consoleCommand('sharedlibrary')).catch(ignoreRefusal)]);
  }

  /** Without a library's symbols gdb only guesses at the callers of its frames, so each is loaded before going on. */
  async loadForStack(tx: Transaction): Promise<void> {
    for (;;) {
      const frames = (await readFrames(tx, 0, MAX_FRAMES).catch(ignoreRefusal)) ?? [];
      const library = frames
        .map(({ library, address }) => library ?? this.endingAt.get(BigInt(address)))
        .find((path) => path && !this.loaded.has(path));
      if (!library) return;
      await tx.send(consoleCommand(`sharedlibrary ^${library.replace(/[^\w/-]/gu, '..*')}$`)).catch(ignoreRefusal);
      this.loaded.add(library);
    }
  }
}

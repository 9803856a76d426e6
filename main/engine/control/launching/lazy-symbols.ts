import { threadKey } from '../../../../common/coordinates';
import { consoleCommand } from '../../../../gdbmi/commands';
import { text, tuples } from '../../../../gdbmi/records';
import { breakpoints } from '../../../../protocol/breakpoints';
import type { ThreadRef } from '../../../../protocol/coordinates';
import { toProblem } from '../../../../protocol/errors';
import { ignoreRefusal, type Send } from '../../backends/cuda-gdb/connection';
import { hostStack } from '../../backends/cuda-gdb/frames';
import type { Feature } from '../../engine';
import type { Entry } from '../breakpoints/entry';
import { tableOf } from '../breakpoints/table';
import type { Session } from '../session';
import type { Stop } from '../stop';

/** Deeper than this, a Python stack is only the interpreter calling itself. */
const MAX_FRAMES = 300;

/**
 * Reading the symbols of PyTorch's libraries takes twice as long as a small script runs, and kernels need none of
 * them. So under Python they are read only for a host stack, or for a breakpoint that may be in host code.
 */
export const lazySymbolsFeature: Feature = (engine) =>
  engine.onSession((session) =>
    session.hooks.configure.push(() => session.driver.runsPython && new LazySymbols(session).start()),
  );

function mayBeInLibrary({ place, code }: Entry): boolean {
  if (place.kind === 'line') return !place.file.endsWith('.py') && code?.kind !== 'device';
  return place.kind === 'function' || (place.kind === 'instruction' && !place.gpu);
}

class LazySymbols {
  private readonly loaded = new Set<string>();
  /** 12.4 names no library for a return address just past its code, where a last call that never returns points. */
  private readonly endingAt = new Map<string | undefined, string | undefined>();
  private stopWatching = () => {};

  constructor(private readonly session: Session) {}

  async start(): Promise<void> {
    const { session } = this;
    await session.send('-gdb-set auto-solib-add off');
    hostStack(session).prepare = (stop, thread) =>
      stop.cached(`symbols ${threadKey(thread)}`, () => this.loadForStack(stop, thread));
    session.gdb
      .on('libraryUnloaded', ({ hostPath }) => this.loaded.delete(hostPath))
      .on('libraryLoaded', ({ hostPath, ends }) => {
        for (const end of ends) this.endingAt.set(end, hostPath);
      });
    this.stopWatching = session.topics.subscribe(({ name }) => {
      // The subscription reports the topic at once, before there is a way to end it.
      if (name === breakpoints.name) queueMicrotask(() => this.checkBreakpoints());
    });
    session.on('ended', this.stopWatching);
  }

  private checkBreakpoints(): void {
    const { session } = this;
    if (!hostStack(session).prepare || !tableOf(session).entries.some(mayBeInLibrary)) return;
    this.stopWatching();
    hostStack(session).prepare = undefined;
    const loadAll = async ({ send }: { send: Send }) => {
      await Promise.all([
        send('-gdb-set auto-solib-add on'),
        send(consoleCommand('sharedlibrary')).catch(ignoreRefusal),
      ]);
    };
    // New symbols change the frames of a stop, so it must be renewed.
    const loading = session.control.modify(loadAll).catch((error) => {
      if (toProblem(error).code !== 'wrong-state') throw error;
      return session.control.whilePaused(() => loadAll(session.gdb));
    });
    session.background(loading);
  }

  /** Without a library's symbols gdb only guesses at the callers of its frames, so each is loaded before going on. */
  private loadForStack(stop: Stop, thread: ThreadRef): Promise<void> {
    return stop.exclusive(async (tx) => {
      await tx.focus({ thread, frame: 0 });
      for (;;) {
        const stack = await tx.send(`-stack-list-frames 0 ${MAX_FRAMES}`).catch(ignoreRefusal);
        const libraries = tuples(stack?.fields, 'stack').flatMap(
          (frame) => text(frame, 'from') ?? this.endingAt.get(text(frame, 'addr')) ?? [],
        );
        const library = libraries.find((path) => !this.loaded.has(path));
        if (!library) return;
        const pattern = `^${library.replace(/[^\w/-]/gu, '..*')}$`;
        await tx.send(consoleCommand(`sharedlibrary ${pattern}`)).catch(ignoreRefusal);
        this.loaded.add(library);
      }
    });
  }
}

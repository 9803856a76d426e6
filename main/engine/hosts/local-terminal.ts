import { closeSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { PassThrough } from 'node:stream';
import { ReadStream } from 'node:tty';
import type { HostTerminal } from './host';

interface NativePty {
  open(columns: number, rows: number): { master: number; slave: number; pty: string };
  resize(master: number, columns: number, rows: number): void;
}

/** The one-file command comes without it. */
function loadNativePty(): NativePty | undefined {
  try {
    return createRequire(import.meta.url)(`@lydell/node-pty-linux-${process.arch}/pty.node`);
  } catch {
    return undefined;
  }
}

/**
 * A bare pseudo-terminal with no process on it, so that the debugged program can make it its controlling terminal.
 * Only node-pty's native part is used: closing a terminal from its own `open()` calls `process.kill(-1)`.
 */
export function openLocalTerminal(): HostTerminal | undefined {
  const native = loadNativePty();
  if (!native) return undefined;
  // The slave stays open here too, or the master would fail with EIO between runs.
  const { master, slave, pty } = native.open(120, 30);
  const reader = new ReadStream(master);
  const output = new PassThrough();
  reader.on('error', () => output.end()).pipe(output);
  let closed = false;
  let unsent = Buffer.alloc(0);
  const flush = () => {
    if (closed) return;
    try {
      unsent = unsent.subarray(writeSync(master, unsent));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') unsent = Buffer.alloc(0);
    }
    if (unsent.length > 0) setTimeout(flush, 20);
  };
  return {
    path: pty,
    output,
    write(text) {
      const idle = unsent.length === 0;
      unsent = Buffer.concat([unsent, Buffer.from(text)]);
      if (idle) flush();
    },
    resize(columns, rows) {
      if (!closed) native.resize(master, columns, rows);
    },
    close() {
      if (closed) return;
      closed = true;
      closeSync(slave);
      reader.destroy();
    },
  };
}

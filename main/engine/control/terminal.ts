import { readTerminal, resizeTerminal, terminalLength, writeTerminal } from '../../../protocol/terminal';
import { attached } from '../attached';
import type { Feature } from '../engine';
import type { HostTerminal } from '../hosts/host';
import { throttled } from '../throttle';
import type { Session } from './session';

/** More than the terminal's scrollback can hold. A program is never slowed down to keep more. */
const KEPT_BYTES = 2 ** 20;
const PUBLISH_MS = 16;

class Output {
  terminal: HostTerminal | undefined;
  length = 0;
  private chunks: Buffer[] = [];
  private kept = 0;

  append(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.length += chunk.length;
    this.kept += chunk.length;
    if (this.kept > 2 * KEPT_BYTES) this.compact();
  }

  read(wanted: number): { from: number; bytes: Uint8Array } {
    const tail = this.compact();
    const from = Math.max(wanted, this.length - tail.length);
    return { from, bytes: new Uint8Array(tail.subarray(from - (this.length - tail.length))) };
  }

  private compact(): Buffer {
    const tail = Buffer.concat(this.chunks).subarray(-KEPT_BYTES);
    this.chunks = [tail];
    this.kept = tail.length;
    return tail;
  }
}

const outputOf = attached<Session, Output>(() => new Output());

/** The last MiB that the program wrote, with the terminal's line ends undone. */
export const programOutput = (session: Session) =>
  new TextDecoder().decode(outputOf(session).read(0).bytes).replace(/\r{1,2}\n/g, '\n');

/** The launched program's input and output. */
export const terminalFeature: Feature = (engine) => {
  let size: { columns: number; rows: number } | undefined;

  engine.onSession((session) => {
    const output = outputOf(session);
    const publish = throttled(PUBLISH_MS, () => session.publish(terminalLength, output.length));
    session.on('terminal', (terminal) => {
      output.terminal = terminal;
      if (size) terminal.resize(size.columns, size.rows);
      terminal.output.on('data', (chunk: Buffer) => {
        output.append(chunk);
        publish();
      });
    });
  });
  engine.handle(readTerminal, ({ from }, { session }) => outputOf(session).read(from));
  engine.handle(writeTerminal, ({ text }, { session }) => outputOf(session).terminal?.write(text));
  engine.handle(resizeTerminal, (wanted, { session }) => {
    size = wanted;
    if (session) outputOf(session).terminal?.resize(size.columns, size.rows);
  });
};

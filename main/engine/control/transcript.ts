import type { ConsoleLine } from '../../../protocol/console';
import type { CudaGdb } from '../backends/cuda-gdb/cuda-gdb';
import { throttled } from '../throttle';

const PUBLISH_MS = 50;
const MAX_LINES = 5000;
const MAX_LINE_CHARS = 10_000;

/** What the Console panel shows. */
export class Transcript {
  lines: ConsoleLine[] = [];
  private open = false;

  private readonly changed: () => void;

  constructor(gdb: CudaGdb, publish: (revision: number) => void) {
    let revision = 0;
    this.changed = throttled(PUBLISH_MS, () => publish(++revision));
    gdb.on(
      'text',
      ({ stream, text, forUser }) => forUser && this.append(stream === 'console' ? 'output' : 'log', text),
    );
  }

  addLine(line: string, kind: ConsoleLine['kind'] = 'output'): void {
    this.append(kind, line.endsWith('\n') ? line : `${line}\n`);
  }

  append(kind: ConsoleLine['kind'], chunk: string): void {
    const pieces = chunk.split('\n');
    pieces.slice(-MAX_LINES).forEach((piece, at, all) => {
      const last = this.lines.at(-1);
      if (at === 0 && this.open && last?.kind === kind) last.text = (last.text + piece).slice(0, MAX_LINE_CHARS);
      else if (piece !== '' || at < all.length - 1) this.lines.push({ kind, text: piece.slice(0, MAX_LINE_CHARS) });
    });
    this.open = !chunk.endsWith('\n');
    if (this.lines.length > 2 * MAX_LINES) this.lines = this.lines.slice(-MAX_LINES);
    this.changed();
  }
}

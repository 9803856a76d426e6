import { readTerminal, resizeTerminal, terminalLength, writeTerminal } from '../../../protocol/terminal';
import type { Feature } from '../engine';
import { throttled } from '../throttle';

const PUBLISH_MS = 16;

/** The launched program's input and output. */
export const terminalFeature: Feature = (engine) => {
  let size: { columns: number; rows: number } | undefined;

  engine.onSession((session) => {
    const { output } = session;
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
  engine.handle(readTerminal, ({ from }, { session }) => session.output.read(from));
  engine.handle(writeTerminal, ({ text }, { session }) => session.output.terminal?.write(text));
  engine.handle(resizeTerminal, (wanted, { session }) => {
    size = wanted;
    if (session) session.output.terminal?.resize(size.columns, size.rows);
  });
};

import { targetTitle } from '../../../../protocol/target';
import { ignoreRefusal } from '../../focus';
import type { Session } from '../../session';
import { DebuggerEvents } from './events';
import { newNotes } from './notes';
import { shelf } from './shown';
import { Trace } from './trace';

const PUBLISH_MS = 100;

export function followSession(session: Session): void {
  const { engine } = session;
  shelf(engine).setLive(undefined);
  if (!session.state.abilities.live) return;
  const trace = new Trace(newNotes(targetTitle(session.target), 'events'));
  trace.notes.warnings.push('These are cuda-gdb’s own events, without arguments, lines or allocations.');
  const events = new DebuggerEvents(trace);
  let timer: NodeJS.Timeout | undefined;
  const publish = () => {
    timer = undefined;
    shelf(engine).publish();
  };
  shelf(engine).setLive(trace);
  session.hooks.configure.push(() => session.send('-gdb-set cuda kernel_events application').catch(ignoreRefusal));
  session.on('record', (record) => {
    if ('text' in record && events.hear(record.text) && !timer) timer = setTimeout(publish, PUBLISH_MS).unref();
  });
  session.on('stopped', publish).on('exited', publish);
}

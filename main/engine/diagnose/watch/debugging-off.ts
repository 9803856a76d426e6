import { decodeDebuggingOff } from '../../backends/cuda-gdb/messages';
import type { Session } from '../../control/session';
import { MAX_QUOTE_CHARS, Setup } from '../evidence/setup';
import type { SessionFindings } from '../findings';

/** cuda-gdb runs a program to a clean exit even when it cannot see the GPU, with a line of warning at most. */
export function watchForDebuggingOff(session: Session, posted: SessionFindings): Setup {
  const setup = new Setup(session, posted);

  session.gdb.on('libraryLoaded', ({ path }) => noteLibrary(path));
  session.gdb.on('message', (message) => {
    // While stopped, such words answer something that the user asked.
    if (message.kind === 'debugging-off' && session.state.status !== 'stopped') setup.hear(message);
  });

  function noteLibrary(path = ''): void {
    if (/\/libcudart\b[^/]*$/.test(path)) setup.loaded.runtime = true;
    if (setup.loaded.driver || !/\/libcuda\.so[.\d]*$/.test(path) || path.includes('/stubs/')) return;
    setup.loaded.driver = true;
    if (path.startsWith('/usr/lib/wsl/') || setup.off) posted.track('Checking the GPU set-up', setup.examine());
  }

  session.on('terminal', ({ output }) => {
    let recent = '';
    output.on('data', (chunk) => {
      recent = recent.slice(-MAX_QUOTE_CHARS) + chunk;
      const message = decodeDebuggingOff(recent);
      // The driver prints only this one itself. The others would be the program's own words.
      if (message?.cause === 'no-back-end') setup.hear(message);
    });
  });

  const checkForDriver = async () => {
    if (setup.loaded.runtime || (await setup.deviceCode())?.images.length) await setup.examine();
  };
  session.on('exited', () => {
    if (!setup.loaded.driver) posted.track('Checking the GPU set-up', checkForDriver());
  });
  return setup;
}

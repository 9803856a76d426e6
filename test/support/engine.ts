import { keepOneSession } from '../../main/app/one-session';
import { machineOf } from '../../main/cli/target-options';
import { Engine } from '../../main/engine/engine';
import { addFeatures } from '../../main/engine/features';
import { resume, sessionState, startSession } from '../../protocol/session';
import { dumpPath, root } from './files';

/** WARPLENS_TEST_DEBUGGER picks the cuda-gdb; WARPLENS_TEST_SSH or WARPLENS_TEST_VIA reach this machine as if it were another. */
function testMachine() {
  const { WARPLENS_TEST_DEBUGGER: path, WARPLENS_TEST_SSH: ssh, WARPLENS_TEST_VIA: via } = process.env;
  return machineOf({ debugger: path, ssh, via });
}

/** The real engine, with shorthands. Like a window, it holds one session, and its calls name that one. The caller closes it. */
export class TestEngine extends Engine {
  constructor(options = {}) {
    super({ env: { ...process.env }, cwd: root, root, ...options });
    addFeatures(this);
    keepOneSession(this);
  }

  get session() {
    return this.sessions.at(-1);
  }

  dispatch(name, params, options) {
    return super.dispatch(name, params, { session: this.session?.id, ...options });
  }

  latest(topic) {
    return topic.owner === 'session' && this.session ? this.session.latest(topic) : super.latest(topic);
  }

  get state() {
    return this.latest(sessionState);
  }

  /** `{stop, scope}` of the selection, or of another thread or frame. */
  here(changes = {}) {
    const { stop, selection } = this.state;
    return { stop: stop.id, scope: { thread: selection.thread, frame: selection.frame.level, ...changes } };
  }

  /** A launch stays `ready`. */
  async open(target) {
    await this.call(startSession, { target: { ...testMachine(), ...target }, run: false });
    return this;
  }

  openDump(name) {
    return this.open({ kind: 'dump', path: dumpPath(name) });
  }

  /** Waits until the program is no longer running. */
  halted() {
    return this.until(sessionState, (state) => state?.status !== 'running' && state?.status !== 'starting');
  }

  async go(action = 'continue') {
    await this.call(resume, { action });
    return this.halted();
  }
}

export const gpu = (block, thread, kernel = 0) => {
  const triple = (at) => (Array.isArray(at) ? at : [at, 0, 0]);
  return { kind: 'gpu', kernel, block: triple(block), thread: triple(thread) };
};

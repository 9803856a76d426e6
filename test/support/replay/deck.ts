import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { RunControl } from '../../../main/engine/control/run-control';
import { Session } from '../../../main/engine/control/session';
import { Player } from './player';
import { Recorder } from './recorder';

/** Names the file that tells a window or a command what to record or replay. The window hides it from the program. */
export const DECK_VARIABLE = 'WARPLENS_PRIVATE_DECK';

const recorders = new WeakMap();

/**
 * Makes a recorded engine finish its idle work before it moves on. A replay is faster in some things and slower in
 * others, and could otherwise ask what the live run never got to.
 */
function settleBefore(prototype, method) {
  const original = prototype[method];
  prototype[method] = function (...args) {
    const recorder = recorders.get((this.session ?? this).engine.options.wrapHost);
    return recorder ? recorder.settle().then(() => original.apply(this, args)) : original.apply(this, args);
  };
}
settleBefore(RunControl.prototype, 'resume');
settleBefore(RunControl.prototype, 'modify');
settleBefore(Session.prototype, 'end');

/** For a window, which drops its questions about a thread when another is selected. */
export const settleBeforeSelecting = () => settleBefore(RunControl.prototype, 'select');

/**
 * Replays the `tape`, or records if there is none. `wrapHost` is for the engine; `save` writes what was recorded to
 * `tapePath`. Requests that the tape cannot answer are listed in `unknownPath`.
 */
export function loadDeck({ tape, tapePath, unknownPath, ...options }) {
  if (tape) {
    const onUnknown = (request) => appendFileSync(unknownPath, `${request.replaceAll('\n', ' ')}\n`);
    const player = new Player(tape, { ...options, onUnknown });
    return { wrapHost: () => player.wrap(), save() {} };
  }
  const recorder = new Recorder(options.root);
  const wrapHost = (connect) => recorder.wrap(connect);
  recorders.set(wrapHost, recorder);
  return { wrapHost, save: () => writeFileSync(tapePath, JSON.stringify(recorder.tape)) };
}

/** The `wrapHost` of a process that a scenario started. */
export function inheritedDeck() {
  const { wrapHost, save } = loadDeck(JSON.parse(readFileSync(process.env[DECK_VARIABLE], 'utf8')));
  process.on('exit', save);
  return wrapHost;
}

import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { RunControl } from '../../../main/engine/control/run-control';
import { Session } from '../../../main/engine/control/session';
import { Player } from './player';
import { Recorder } from './recorder';

/** Names the file that tells a window or a command what to record or replay. The window hides it from the program. */
export const REPLAY_VARIABLE = 'WARPLENS_PRIVATE_REPLAY';

/** The recorder or the player behind each `wrapHost`. */
const wrappers = new WeakMap();

/**
 * Makes an engine finish its idle work before it moves on. A replay is faster in some things and slower in others, and
 * could otherwise ask more than the live run got to, or less.
 */
function settleBefore(prototype, method) {
  const original = prototype[method];
  prototype[method] = function (...args) {
    const settling = wrappers.get((this.session ?? this).options.wrapHost)?.settle();
    return settling ? settling.then(() => original.apply(this, args)) : original.apply(this, args);
  };
}
settleBefore(RunControl.prototype, 'resume');
settleBefore(RunControl.prototype, 'modify');
settleBefore(Session.prototype, 'end');

/** For a window, which drops its questions about a thread when another is selected. */
export const settleBeforeSelecting = () => settleBefore(RunControl.prototype, 'select');

/**
 * Replays the `transcript`, or records if there is none. `wrapHost` is for the engine. `finish` writes what was
 * recorded to `transcriptPath`. A replay lists in `unknownPath` the requests that it cannot answer, and in
 * `unaskedPath` those that never came.
 */
export function recordOrReplay({ transcript, transcriptPath, unknownPath, unaskedPath, ...options }) {
  const listIn = (path) => (request) => appendFileSync(path, `${request.replaceAll('\n', ' ')}\n`);
  const wrapper = transcript
    ? new Player(transcript, { ...options, onUnknown: listIn(unknownPath) })
    : new Recorder(options.root);
  const wrapHost = (connect) => wrapper.wrap(connect);
  wrappers.set(wrapHost, wrapper);
  const finish = transcript
    ? () => wrapper.unasked().forEach(listIn(unaskedPath))
    : () => writeFileSync(transcriptPath, JSON.stringify(wrapper.transcript));
  return { wrapHost, finish };
}

/** The `wrapHost` of a process that a scenario started. */
export function inheritedWrapHost() {
  const { wrapHost, finish } = recordOrReplay(JSON.parse(readFileSync(process.env[REPLAY_VARIABLE], 'utf8')));
  process.on('exit', finish);
  return wrapHost;
}

const CONSOLE = '-interpreter-exec console "';

/** Matches these MI commands, and these of the console. */
export const anyOf = (commands, consoleCommands) => new RegExp(`^(-(${commands})|${CONSOLE}(${consoleCommands}))`);

/** How often these are sent depends on how queries interleave. A move that is left out shows as an unknown request. */
const INCIDENTAL = anyOf('cuda-focus-|thread-select|stack-select-frame|var-delete|exec-interrupt', 'python exec');
/** These shape one answer, and come and go with its query. */
const FOR_ONE_QUERY = anyOf(
  'gdb-set (cuda coalescing|print |max-value-size)',
  'set (cuda coalescing|print |max-value-size)',
);
const HAS_EFFECT = anyOf(
  'exec-|break-(?!list|info)|dprintf-|gdb-(set|exit)|target-|file-exec|enable-|environment-|inferior-|data-write|var-assign',
  '(set|unset|mem|delete|signal|catch|handle|maint set)\\b|add-auto-load',
);

/** Whether a command changes the program or the debugger, and so has to be sent as often as it was live. */
export const hasEffect = (command) =>
  /^(start$|input )/.test(command) || (HAS_EFFECT.test(command) && !FOR_ONE_QUERY.test(command));

/**
 * The exchanges that a replay has to ask for. A window drops a query whenever its panel is hidden or its question
 * changes, so there only what has an effect is expected.
 */
export const expectedOf = (exchanges, inWindow) =>
  exchanges.filter(({ command }) => !INCIDENTAL.test(command) && (!inWindow || hasEffect(command)));

export const describeRequest = (command, { stop, thread, frame }) =>
  `${command} (stop ${stop}, ${thread || 'no thread'}, frame ${frame})`;

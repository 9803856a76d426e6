import { quote } from './quote';
import type { Triple } from './replies';

/** Runs a command of gdb's own command line. Its text comes back as the reply's `output`. */
export const consoleCommand = (line: string) => `-interpreter-exec console ${quote(line)}`;

/** Several for the price of one. The first that fails ends them. */
export const consoleCommands = (lines: string[]) => `-interpreter-exec console ${lines.map(quote).join(' ')}`;

export const evaluateCommand = (expression: string) => `-data-evaluate-expression ${quote(expression)}`;

/** Coordinates that are not named come back as `invalid`, so name them all. */
export const FOCUS_QUERY = '-cuda-focus-query device sm warp lane kernel grid block thread';

export const switchToThread = (kernel: number, block: Triple, thread: Triple) =>
  `-cuda-focus-switch kernel ${kernel} block (${block.join(',')}) thread (${thread.join(',')})`;

export const switchToLane = (device: number, sm: number, warp: number, lane: number) =>
  `-cuda-focus-switch device ${device} sm ${sm} warp ${warp} lane ${lane}`;

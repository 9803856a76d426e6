import { consoleCommand } from '../../../../gdbmi/commands';
import type { Transaction } from './connection';

/** Writes all of the GPU's state to a path that needs no quotes. A failure is only a warning, in the words that it gives. */
export const writeWholeDump = async (tx: Transaction, path: string) =>
  (await tx.send(consoleCommand(`gcore --no-cpu --cuda-core-file ${path}`))).output.trim();

import type { Command } from 'commander';
import { threadsCommand } from './threads';

export type Subcommand = (program: Command) => void;

export const subcommands: Subcommand[] = [
  // One line for each subcommand.
  threadsCommand,
];

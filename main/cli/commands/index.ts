import type { Command } from 'commander';

export type Subcommand = (program: Command) => void;

export const subcommands: Subcommand[] = [
  // One line for each subcommand.
];

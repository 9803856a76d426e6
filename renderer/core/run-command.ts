import { sessionState } from '../../protocol/session';
import { latest } from './bridge';
import { type Command, commands } from './contributions';
import { showError } from './messages';

export const isEnabled = (command: Command, session = latest(sessionState)) => command.enabled?.(session) ?? true;

export async function runCommand(id: string): Promise<void> {
  const command = commands.find((candidate) => candidate.id === id);
  try {
    if (command && isEnabled(command)) await command.run();
  } catch (error) {
    showError(error);
  }
}

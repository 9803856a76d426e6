import type { Connection } from '../../protocol/target';
import type { Host } from './hosts/host';
import type { ConnectOptions } from './hosts/machines';

export interface EngineOptions {
  /** The user's environment and folder, free of anything that Electron added. */
  env: Record<string, string>;
  cwd: string;
  /** The folder that holds `assets/` and `dist/`. */
  root: string;
  /** Without one, nothing is remembered. */
  settingsPath?: string;
  /** Questions, such as ssh's for a password, go to the window instead of the terminal. */
  hasWindow?: boolean;
  /** A program that is launched reads Warplens's own standard input, as it does on the command line. */
  passesInput?: boolean;
  /** For an engine that works for another, and shares its connections. */
  connect?(connection: Connection | undefined, options?: ConnectOptions): Promise<Host>;
  /** Lets tests record a machine, or replay one. */
  wrapHost?(connectHost: () => Promise<Host>): Promise<Host>;
}

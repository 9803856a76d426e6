import type { Connection } from '../../../protocol/target';
import type { Host } from '../hosts/host';
import type { EngineOptions } from '../options';
import type { Store } from './store';

/** What the user has picked in a dialog, or named on the command line, since Warplens started. */
export interface Granted {
  /** On this machine. */
  files: Set<string>;
  /** Those whose launch.json may run its commands. */
  folders: Set<string>;
  /** Source files that the window has been told of, and so may read. */
  sources: Set<string>;
}

/** What the workspace needs of the engine. */
export interface WorkspaceContext {
  options: EngineOptions;
  store: Store;
  granted: Granted;
  withHost<T>(connection: Connection | undefined, body: (host: Host) => Promise<T>, signal?: AbortSignal): Promise<T>;
}

import { WarplensError } from '../../../protocol/errors';
import type { Connection } from '../../../protocol/target';
import type { Engine } from '../engine';
import type { Host } from './host';
import { LocalHost } from './local';

export async function connect(engine: Engine, connection: Connection | undefined): Promise<Host> {
  if (connection) throw new WarplensError('unsupported', 'Remote machines are not supported.');
  return new LocalHost(engine.options.env, engine.options.cwd);
}

import { readRegisterInLanes, readRegisters } from '../../../protocol/registers';
import { registerInLanes, registersOf } from '../backends/cuda-gdb/registers';
import type { Feature } from '../engine';

export const registersFeature: Feature = (engine) => {
  engine.handle(readRegisters, ({ stop, thread }, { signal }) => registersOf(engine.stop(stop), thread, signal));
  engine.handle(readRegisterInLanes, ({ stop, thread, name }, { signal }) =>
    engine.stop(stop).exclusive((tx) => registerInLanes(tx, thread, name), { priority: 'bulk', signal }),
  );
};

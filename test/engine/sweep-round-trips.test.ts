import { expect, test } from 'vitest';
import { takeCensus } from '../../main/engine/features/threads/census';
import { dumpPath } from '../support/files';
import { relay } from '../support/sshd';
import { sweep, textsOf } from '../support/sweeps';
import { newEngine } from '../support/vitest';

test('after the census, a value across the selected warp takes at most three round trips', async () => {
  const connection = { kind: 'prefix', command: relay(50) };
  const engine = await newEngine().open({ kind: 'dump', path: dumpPath('frozen'), connection });
  await takeCensus(engine.session.stop);
  let [trips, previous] = [0, ''];
  engine.session.on('traffic', (direction) => {
    if (direction === 'sent' && previous !== 'sent') trips++;
    previous = direction;
  });
  const extent = { kind: 'warp', thread: engine.state.stop.thread };
  for (const [expression, second, allowed] of [
    ['square', '1', 3],
    ['scaled', '0.5', 2],
  ]) {
    trips = 0;
    expect(textsOf(await sweep(engine, expression, extent, engine.here()))[1]).toBe(second);
    expect(trips).toBeLessThanOrEqual(allowed);
  }
});

import type { Target } from '../../../../protocol/target';
import type { RunControl } from '../run-control';
import type { SessionCore } from '../session-core';
import { attachDriver } from './attach';
import type { TargetDriver } from './driver';
import { dumpDriver } from './dump';
import { launchDriver } from './launch';
import { serverDriver } from './server';

export type { TargetDriver };

export function driverFor(session: SessionCore, target: Target, control: RunControl): TargetDriver {
  switch (target.kind) {
    case 'launch':
      return launchDriver(session, target, control);
    case 'attach':
      return attachDriver(session, target);
    case 'dump':
      return dumpDriver(session, target);
    case 'server':
      return serverDriver(session, target);
  }
}

import type { Target } from '../../../../protocol/target';
import type { Session } from '../session';
import { attachDriver } from './attach';
import type { TargetDriver } from './driver';
import { dumpDriver } from './dump';
import { launchDriver } from './launch';
import { serverDriver } from './server';

export type { TargetDriver };

export function driverFor(session: Session, target: Target): TargetDriver {
  switch (target.kind) {
    case 'launch':
      return launchDriver(session, target);
    case 'attach':
      return attachDriver(session, target);
    case 'dump':
      return dumpDriver(session, target);
    case 'server':
      return serverDriver(session, target);
  }
}

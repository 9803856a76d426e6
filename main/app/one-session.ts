import type { Engine } from '../engine';

/**
 * A window shows its newest session. A start names the one that it replaces, but two in quick succession name the same,
 * and the first would stay open unseen.
 */
export function keepOneSession(engine: Engine): void {
  engine.onSession((_, replaced) => {
    for (const other of engine.sessions) if (other !== replaced) engine.background(engine.closeSession(other));
  });
}

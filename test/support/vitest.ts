import { onTestFinished } from 'vitest';
import { TestEngine } from './engine';

/** An engine that is closed when the test ends. */
export function newEngine(options = {}) {
  const engine = new TestEngine(options);
  onTestFinished(() => engine.close());
  return engine;
}

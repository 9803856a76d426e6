import { breakpointsFeature } from './control/breakpoints';
import { consoleFeature } from './control/console';
import { launchingFeature } from './control/launching';
import { sessionFeature } from './control/methods';
import { terminalFeature } from './control/terminal';
import { findingsFeature } from './diagnose';
import { doctorFeature } from './diagnose/doctor';
import { diagnoseCalls } from './diagnose/rules/trace';
import { sanitizerFeature } from './diagnose/sanitizer';
import { unhitFeature } from './diagnose/watch/unhit';
import type { Feature } from './engine';
import { disassemblyFeature } from './inspect/disassembly';
import { focusFeature } from './inspect/focus';
import { memoryFeature } from './inspect/memory';
import { registersFeature } from './inspect/registers';
import { sourcesFeature } from './inspect/sources';
import { threadsFeature } from './inspect/threads';
import { variablesFeature } from './inspect/variables';
import { traceFeature } from './record';
import { preferencesFeature } from './workspace/preferences';
import { startFeature } from './workspace/start';

/** Session hooks run in this order. */
export const features: Feature[] = [
  // One line for each feature.
  sessionFeature,
  preferencesFeature,
  startFeature,
  sourcesFeature,
  breakpointsFeature,
  terminalFeature,
  consoleFeature,
  variablesFeature,
  threadsFeature,
  focusFeature,
  findingsFeature,
  traceFeature(diagnoseCalls),
  disassemblyFeature,
  registersFeature,
  doctorFeature,
  unhitFeature,
  memoryFeature,
  sanitizerFeature,
  // Last, so that what a launch.json sets overrides the settings of the others.
  launchingFeature,
];

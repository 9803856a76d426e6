import type { Feature } from '../engine';
import { breakpointsFeature } from './breakpoints';
import { consoleFeature } from './console';
import { disassemblyFeature } from './disassembly';
import { doctorFeature } from './doctor';
import { findingsFeature } from './findings';
import { focusFeature } from './focus';
import { launchingFeature } from './launching';
import { memoryFeature } from './memory';
import { preferencesFeature } from './preferences';
import { registersFeature } from './registers';
import { sanitizerFeature } from './sanitizer';
import { sessionFeature } from './session';
import { sourcesFeature } from './sources';
import { startFeature } from './start';
import { terminalFeature } from './terminal';
import { threadsFeature } from './threads';
import { traceFeature } from './trace';
import { unhitFeature } from './unhit';
import { variablesFeature } from './variables';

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
  traceFeature,
  disassemblyFeature,
  registersFeature,
  doctorFeature,
  unhitFeature,
  memoryFeature,
  sanitizerFeature,
  // Last, so that what a launch.json sets overrides the settings of the others.
  launchingFeature,
];

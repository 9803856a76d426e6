import type { Feature } from '../engine';
import { breakpointsFeature } from './breakpoints';
import { consoleFeature } from './console';
import { disassemblyFeature } from './disassembly';
import { doctorFeature } from './doctor';
import { findingsFeature } from './findings';
import { focusFeature } from './focus';
import { memoryFeature } from './memory';
import { preferencesFeature } from './preferences';
import { registersFeature } from './registers';
import { remoteFeature } from './remote';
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
  remoteFeature,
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
];

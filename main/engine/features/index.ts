import type { Feature } from '../engine';
import { disassemblyFeature } from './disassembly';
import { findingsFeature } from './findings';
import { preferencesFeature } from './preferences';
import { registersFeature } from './registers';
import { sessionFeature } from './session';
import { startFeature } from './start';

/** Session hooks run in this order. */
export const features: Feature[] = [
  // One line for each feature.
  sessionFeature,
  preferencesFeature,
  startFeature,
  findingsFeature,
  disassemblyFeature,
  registersFeature,
];

import { resolve } from 'node:path';

/** The folder that holds `assets/` and `dist/`, seen from the bundle in `dist/cli/`. */
export const installRoot = resolve(import.meta.dirname, '../..');

import { resolve } from 'node:path';

const here = resolve(import.meta.dirname);

/** The folder that holds `assets/` and `dist/`. A lone copy of the bundle must not trust what lies above it. */
export const installRoot = here.endsWith('/dist/cli') ? resolve(here, '../..') : here;

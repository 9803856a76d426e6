import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test as base, expect } from '@playwright/test';
import { root } from './files';
import { readRecording, Scenario } from './scenario';

export { gpu as gpuThread } from './engine';
export { expect };

const live = process.env.WARPLENS_GPU === '1';

function recordingPath({ file, titlePath }) {
  const title = titlePath.slice(1).join(' ').toLowerCase().replace(/\W+/g, '-').slice(0, 80).replace(/^-|-$/g, '');
  const folder = process.env.WARPLENS_RECORDINGS ?? join(root, 'test/fixtures/recordings');
  return join(folder, `${basename(file, '.spec.ts')}.${title}.json.br`);
}

/**
 * `gpu` is a `Scenario`: live and recorded with WARPLENS_GPU=1, else replayed. A test with the tag `@live` is neither
 * recorded nor replayed. See docs/development.md.
 */
export const test = base.extend({
  gpu: async ({}, use, info) => {
    const path = recordingPath(info);
    const records = !info.tags.includes('@live');
    info.skip(!live && !records, 'It needs a GPU: npm run test:gpu.');
    if (!live && !existsSync(path)) {
      const missing = `There is no recording ${basename(path)}: make it with npm run test:gpu.`;
      if (process.env.CI) throw new Error(missing);
      info.skip(true, missing);
    }
    const scenario = new Scenario(live ? { records } : { recording: readRecording(path) });
    await use(scenario);
    const { errors, unknown, unasked } = await scenario.close();
    // A failed run must not replace a good recording, but shows what cuda-gdb said.
    const passed = info.status === 'passed' && errors.length === 0;
    if (live && records) scenario.save(passed ? path : info.outputPath(basename(path)));
    expect(unknown, 'Requests that are not in the recording. Make it again with npm run test:gpu').toEqual([]);
    // A test that has failed has left its later requests out.
    if (passed) expect(unasked, 'Recorded requests that never came. If that is meant: npm run test:gpu').toEqual([]);
    expect(errors).toEqual([]);
  },
});

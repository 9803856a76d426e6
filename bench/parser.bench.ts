import { spawnSync } from 'node:child_process';
import { MiReader } from '../gdbmi/reader';
import { tableRows } from '../gdbmi/replies';
import { expect, median, report, test, timeMs } from './support';

const PIPE_BYTES = 65_536;

/** From bytes in a pipe's chunks to the record. */
function parse(bytes) {
  let record;
  const reader = new MiReader((read) => {
    record = read;
  });
  for (let at = 0; at < bytes.length; at += PIPE_BYTES) reader.push(bytes.subarray(at, at + PIPE_BYTES));
  return record;
}

test('the thread table of a full GPU', async ({ bare, fullDump }) => {
  const { path } = await bare();
  const input = `-target-select cudacore ${fullDump}\nset cuda coalescing off\n7-cuda-info-threads\n`;
  const { stdout } = spawnSync(path, ['--interpreter=mi3', '--quiet', '--nx'], { input, maxBuffer: 2 ** 30 });
  const start = stdout.indexOf('7^done');
  const bytes = stdout.subarray(start, stdout.indexOf('\n', start) + 1);
  const { fields } = parse(bytes);
  expect(tableRows(fields).length).toBeGreaterThan(100_000);
  const json = JSON.stringify(fields);
  const tenth = Buffer.concat([
    bytes.subarray(0, bytes.indexOf('"},', Math.floor(bytes.length / 10)) + 1),
    Buffer.from('}]}\n'),
  ]);
  expect(parse(tenth).kind).toBe('result');

  const times = { whole: [], tenth: [], json: [] };
  for (let run = 0; run < 7; run++) {
    times.whole.push(await timeMs(() => parse(bytes)));
    times.json.push(await timeMs(() => JSON.parse(json)));
    times.tenth.push(await timeMs(() => Array.from({ length: 10 }, () => parse(tenth))));
  }
  const measured = median(times.whole);
  const note = `${(bytes.length / 1e6).toFixed(0)} MB`;
  report({
    name: 'MI parser against JSON.parse',
    measured,
    baseline: median(times.json),
    target: { timesBaseline: 2 },
    note,
  });
  report({
    name: 'MI parser against ten tenths of the table',
    measured,
    baseline: median(times.tenth),
    target: { timesBaseline: 1.5 },
    note,
  });
});

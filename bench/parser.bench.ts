import { spawnSync } from 'node:child_process';
import { parseLine } from '../gdbmi/parser';
import { MiReader } from '../gdbmi/reader';
import { tableRows } from '../gdbmi/replies';
import { expect, median, report, test, timeMs } from './support';

const PIPE_BYTES = 65_536;

const chunksOf = (bytes) =>
  Array.from({ length: Math.ceil(bytes.length / PIPE_BYTES) }, (_, at) =>
    bytes.subarray(at * PIPE_BYTES, (at + 1) * PIPE_BYTES),
  );

/** From bytes in a pipe's chunks to the record, which is where the baseline starts and ends too. */
function parse(bytes) {
  let record;
  const reader = new MiReader((read) => {
    record = read;
  });
  for (const chunk of chunksOf(bytes)) reader.push(chunk);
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
  const json = Buffer.from(JSON.stringify(fields));
  const tenth = Buffer.concat([
    bytes.subarray(0, bytes.indexOf('"},', Math.floor(bytes.length / 10)) + 1),
    Buffer.from('}]}\n'),
  ]);
  expect(parse(tenth).kind).toBe('result');

  const [line, jsonText] = [bytes.toString('utf8', 0, bytes.length - 1), json.toString()];
  const times = { whole: [], tenth: [], json: [], text: [], jsonText: [] };
  for (let run = 0; run < 5; run++) {
    times.whole.push(await timeMs(() => parse(bytes)));
    times.json.push(await timeMs(() => JSON.parse(Buffer.concat(chunksOf(json)).toString())));
    times.text.push(await timeMs(() => parseLine(line)));
    times.jsonText.push(await timeMs(() => JSON.parse(jsonText)));
    times.tenth.push(await timeMs(() => Array.from({ length: 10 }, () => parse(tenth))));
  }
  const measured = median(times.whole);
  const note = `${(bytes.length / 1e6).toFixed(0)} MB`;
  report({
    name: 'MI parser against JSON.parse, from a string',
    measured: median(times.text),
    baseline: median(times.jsonText),
    target: { timesBaseline: 2 },
    note,
  });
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

import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { openTrace, savedTrace, traceGraphNodes, traceRows } from '../../protocol/trace';
import { warplens } from '../support/cli';
import { lineOf, temporaryFolder } from '../support/files';
import { buildDriverClient, tracerFixture } from '../support/stand-in';
import { newEngine } from '../support/vitest';

const source = tracerFixture('graphs.c');
const line = (tag) => lineOf(source, tag);
let program;

beforeAll(() => {
  program = buildDriverClient([], source);
});

const trace = (words, options = []) => warplens(['trace', ...options, '--', program, ...words.split(' ')]);

/** For each replay, its nodes; undefined where they are not known. */
async function replays(words, options = []) {
  const { json } = await trace(words, ['--json', ...options]);
  const launches = json.launches.filter(({ kernel }) => kernel === 'graph');
  const nodes = launches.map(({ graph }) => json.graphs.find(({ id }) => id === graph?.id)?.nodes);
  const numbers = nodes.map((listed) => listed?.map((node) => Number(node.arguments.at(-1).value)));
  return { json, launches, nodes, numbers };
}

const origins = (nodes) => nodes.map(({ origin }) => `${origin.how} ${origin.location.line}`);

test('a replay has the nodes that its graph had when it was instantiated, through clones and child graphs', async () => {
  const { launches, nodes, numbers } = await replays('edits');
  expect(numbers).toEqual([
    [1, 4, 3],
    [1, 4, 3],
    [4, 3],
    [4, 3, 5, 6],
  ]);
  expect(nodes[0][0]).toMatchObject({
    index: 0,
    kernel: 'scale',
    grid: [1, 1, 1],
    block: [32, 1, 1],
    arguments: [{ type: 'float*', pointers: [{ allocation: { bytes: 4096 } }] }, { value: '0.5' }, { value: '1' }],
  });
  const [set, added, child] = [
    `set ${line('set in graph')}`,
    `added ${line('add three')}`,
    `added ${line('add child')}`,
  ];
  expect(origins(nodes[0])).toEqual([`added ${line('add one')}`, set, added]);
  expect(origins(nodes[3])).toEqual([set, added, child, child]);
  expect(launches.map(({ graph }) => graph)).toEqual([
    { id: 0, kernels: 3, names: ['scale'] },
    { id: 0, kernels: 3, names: ['scale'] },
    { id: 1, kernels: 2, names: ['scale'] },
    { id: 2, kernels: 4, names: ['scale'], partial: true },
  ]);
});

test('each replay has the arguments of its time, and not the nodes that were switched off', async () => {
  const { nodes, numbers } = await replays('changes');
  expect(numbers).toEqual([
    [1, 2, 3],
    [4, 2, 3],
    [4, 3],
    [4, 3],
    [1, 3],
    [1, 2, 3],
  ]);
  expect(nodes[2].map(({ index }) => index)).toEqual([0, 2]);
  expect(origins(nodes[1])[0]).toBe(`set ${line('set in executable')}`);
});

test('an update counts if it succeeds, and a change that cannot be followed leaves the nodes unknown', async () => {
  const { nodes, numbers } = await replays('updates');
  expect(numbers).toEqual([[1, 2], [3, 4], [3, 4], undefined]);
  expect(origins(nodes[1])).toEqual([`captured ${line('capture one')}`, `captured ${line('capture two')}`]);
});

test('a graph outlives the part of the log in which it was made and changed', async () => {
  const { json, launches, nodes, numbers } = await replays('fault 5000', ['--env', 'WARPLENS_TRACE_RECENT=65536']);
  expect(json.calls.length).toBeLessThan(2000);
  expect(numbers.at(-2)).toEqual([5099, 109, 3]);
  expect(launches.at(-1)).toMatchObject({ status: 'suspect', location: { line: line('faulty replay') } });
  expect(origins(nodes.at(-1))).toEqual([`captured ${line('capture one')}`, `captured ${line('capture two')}`]);
  expect(json.findings[0].summary).toMatch(/^Launch 15003, a graph of 2 kernels, used an illegal address/);
  expect(json.findings[0].kernel).toBeUndefined();
  expect(nodes.at(-1)[1]).toMatchObject({
    kernel: 'faulty',
    arguments: [{ pointers: [{ allocation: { bytes: 4096, state: 'freed' } }] }],
  });
});

test('a fault in a graph of one kernel names it, with its replay and its capture', async () => {
  const { json } = await trace('lone-fault', ['--json']);
  expect(json.findings).toMatchObject([
    {
      summary: expect.stringMatching(/^Launch 1, faulty in a graph, used/),
      kernel: 'faulty',
      launch: {
        node: 0,
        location: { line: line('replay') },
        capture: { location: { line: line('capture alone') } },
        arguments: [{ value: '0x7000000000' }],
      },
    },
  ]);
});

test('of many replays that nothing waited for, all are counted and none is singled out', async () => {
  const { json } = await trace('large-fault 300', ['--json']);
  const { launch } = json.findings[0];
  expect(launch).toMatchObject({
    candidates: 300 * 2000,
    location: { line: line('replay') },
    capture: { location: { line: line('capture many') } },
    arguments: [],
  });
  expect([launch.call, launch.node]).toEqual([undefined, undefined]);
});

test('the text lists a graph’s kernels', async () => {
  const { stdout } = await trace('updates');
  expect(stdout).toMatch(new RegExp(`graph 1 +graphs.c:${line('replay')} +\\(2 kernels\\)`));
  const second = `1  scale  <<<\\(4,1,1\\), \\(32,1,1\\)>>>  captured at graphs.c:${line('capture two')}  \\(0x7000000000, 0.5, 4\\)`;
  expect(stdout).toMatch(new RegExp(`Kernels of graph 1\n.*\n  ${second}\n`));
});

test('Launches finds a replay by its kernels, and pages through them', async () => {
  const path = join(temporaryFolder(), 'run.wltrace');
  await trace('fault 3', ['--out', path]);
  const engine = newEngine();
  engine.granted.files.add(path);
  await engine.call(openTrace, { path });
  const page = { trace: engine.latest(savedTrace).id, from: 0, count: 10 };
  const { rows } = await engine.call(traceRows, { ...page, table: 'launches', filter: 'graphlaunch faulty' });
  expect(rows).toMatchObject([{ call: { launch: { graph: { names: ['scale', 'faulty'] } } } }]);
  const nodes = await engine.call(traceGraphNodes, { ...page, call: rows[0].call.id, from: 5, count: 1 });
  expect(nodes).toMatchObject({ total: 2, from: 1, rows: [{ index: 1, kernel: 'faulty' }] });
});

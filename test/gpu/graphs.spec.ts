import { join } from 'node:path';
import { lineOf, root } from '../support/files';
import { expect, test } from '../support/gpu';

test.describe.configure({ mode: 'parallel' });

const lineIn = (name, tag) => lineOf(join(root, 'test/fixtures/cases', name), tag);
const replaysOf = ({ launches, graphs }) =>
  launches.flatMap(({ graph }) => (graph ? [graphs.find(({ id }) => id === graph.id).nodes] : []));

test('each replay lists the kernels that really ran, with their lines', async ({ gpu }) => {
  const { code, json } = await gpu.warplens(['trace', '--json', '--', await gpu.build('graphs.cu')]);
  expect({ code, failed: json.calls.filter(({ verdict }) => verdict === 'failed') }).toEqual({ code: 0, failed: [] });
  const replays = replaysOf(json);
  const numbers = (nodes) => nodes.map((node) => `${node.arguments[1].value} `).sort();
  expect(replays).toHaveLength(7);
  expect(replays.map((nodes) => `${numbers(nodes).join('')}\n`).join('')).toBe(json.program.output);
  const origin = (how, tag) => ({ origin: { how, location: { line: lineIn('graphs.cu', tag) } } });
  expect(replays[3]).toMatchObject([
    { kernel: 'mark', grid: [1, 1, 1], ...origin('captured', 'capture one') },
    { kernel: 'mark', grid: [2, 1, 1], ...origin('captured', 'capture two') },
    { kernel: 'mark', block: [64, 1, 1], ...origin('set', 'set') },
    origin('added', 'add child'),
    origin('added', 'add child'),
  ]);
});

test('a PyTorch graph has each captured kernel, the libraries’ too, with its arguments', async ({ gpu }) => {
  const { code, json } = await gpu.warplens(['trace', '--json', '--', 'python3', gpu.source('torch_graph.py')]);
  expect({ code, output: json.program.output }).toEqual({ code: 0, output: expect.stringContaining('True\n') });
  const captured = json.launches.filter(({ status }) => status === 'captured');
  const facts = ({ kernel, grid, block, arguments: given }) => ({
    kernel,
    grid,
    block,
    hex: given.map(({ hex }) => hex),
  });
  const [nodes] = replaysOf(json);
  expect(nodes.map(facts)).toEqual(captured.map(facts));
  expect(nodes.map(({ origin }) => origin.call)).toEqual(captured.map(({ call }) => call));
  expect([...new Set(nodes.map(({ origin }) => origin.location.line))]).toEqual([9, 10, 11]);
});

test('a graph that uses freed memory is reported with its node, replay and capture', async ({ gpu }) => {
  const program = await gpu.build('graph_after_free.cu', ['-arch=native', '-O3', '-g', '-lineinfo']);
  const { code, json } = await gpu.warplens(['trace', '--json', '--', program]);
  expect(code).toBe(1);
  const freed = { pointers: [{ allocation: { bytes: 8 << 20, state: 'freed' } }] };
  expect(json.findings).toMatchObject([
    { kernel: 'accumulate', launch: { node: 0, location: { line: 23 }, capture: { location: { line: 19 } } } },
  ]);
  expect(replaysOf(json)[1]).toMatchObject([{ arguments: [{ type: 'float*' }, freed] }]);
});

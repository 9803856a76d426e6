import { mkdirSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { launchFacts } from '../../main/cli/report/launch';
import { compiledOrigin } from '../../main/engine/diagnose/evidence/compiled';
import { withLaunch } from '../../main/engine/diagnose/rules/launch';
import { LocalHost } from '../../main/engine/hosts/local';
import { folderWith, root } from '../support/files';

const KEY = `cab${'c'.repeat(49)}`;
const SCRIPT = ['def look_up(table, rows):', '    picked = table[rows]', '    return picked.sin() * 2  # größer'];
const node = (name, target) =>
  `#   %${name} : Tensor "f32[2, 4][4, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.${target}](args = (%a,))`;
const MODULE = [
  '# Graph fragment:',
  node('cos', 'aten.cos.default'),
  "other = async_compile.triton('other', '')",
  '',
  '# Graph fragment:',
  '#   %arg0_1 : Tensor "f32[10, 4][4, 1]cuda:0" = PlaceHolder[target=arg0_1]',
  node('index', 'aten.index.Tensor'),
  node('sin', 'aten.sin.default'),
  node('mul', 'aten.mul.Tensor'),
  '#   return %mul',
  "fused = async_compile.triton('fused', '')",
  '        fused.run(arg1_1, arg0_1, buf0, 8, stream=stream0)',
  '        fused.run(arg1_1, arg0_1, buf1, 8, stream=stream0)',
  '        extern_kernels.mm(buf0, buf1, out=buf2)',
];
const FIRST_LAUNCH = 12;

const host = new LocalHost(process.env, root);
afterAll(() => host.close());
const readLines = (file) =>
  readFile(file, 'utf8').then(
    (text) => text.split('\n'),
    () => undefined,
  );

/** The origin of a launch at a line of the generated module, with a cache as Inductor leaves it. */
async function origin({ line = FIRST_LAUNCH, script = SCRIPT, caller = 'Model.look_up', cached = true } = {}) {
  const folder = folderWith({ 'model.py': script.join('\n'), [`ab/${KEY}.py`]: MODULE.join('\n') });
  const [file, generated] = [join(folder, 'model.py'), join(folder, `ab/${KEY}.py`)];
  const from = (at) => `        # File: ${file}:${at} in look_up, code: ${SCRIPT[at - 1].trim()}`;
  const graph = [
    from(2),
    '        index: "f32[2, 4]" = a',
    '',
    from(3),
    '        sin: "f32[2, 4]" = b',
    '        mul = c',
  ];
  const entry = `\x80\x05cache_key\0${KEY}\0inductor_post_grad_graph_str\0class G:\n${graph.join('\n')}\n        return (mul,)`;
  if (cached) mkdirSync(join(folder, 'fxgraph/xy/key'), { recursive: true });
  if (cached) writeFileSync(join(folder, 'fxgraph/xy/key/entry'), entry);
  const stack = [
    { file: generated, line, function: 'Runner.call', python: true },
    { file, line: 1, function: caller, python: true, user: true },
  ];
  const launch = {
    location: { file, line: 1 },
    stack,
    arguments: [],
    compiled: await compiledOrigin(host, readLines, stack),
  };
  const told = (kind, location = { file: generated, line: 30 }) =>
    withLaunch({ kind, summary: 'A thread failed.', location }, { launch, byPackage: true });
  return { launch, told };
}

test('a compiled kernel is told by the lines that it was made of, and an assertion by the one that indexes', async () => {
  const { launch, told } = await origin();
  expect(Object.fromEntries(launchFacts(launch))['Made of']).toEqual([
    'aten.index at model.py:2',
    'aten.sin, aten.mul at model.py:3',
  ]);
  expect(told('assert')).toMatchObject({
    summary: 'In a kernel that torch.compile made for model.py:2, a thread failed.',
    launch: { location: { line: 2 }, compiled: { generated: { line: FIRST_LAUNCH } } },
  });
  expect(told('illegal-address')).toMatchObject({
    summary: 'In a kernel that torch.compile made for model.py:2 and model.py:3, a thread failed.',
    launch: { location: { line: 1 } },
  });
});

test.each([
  ['the source has moved', { script: ['import torch', ...SCRIPT] }],
  ['another function made the entry', { caller: 'twin' }],
  ['there is no cache', { cached: false }],
  ['the kernel is used again', { line: FIRST_LAUNCH + 1 }],
])('no line is guessed if %s', async (_, change) => {
  const { launch, told } = await origin(change);
  expect(launch.compiled.operations.filter(({ location }) => location)).toEqual([]);
  expect(told('assert').summary).toBe(
    'In a kernel that torch.compile made for the code at model.py:1, a thread failed.',
  );
});

test('a library’s kernel that generated code launched is not called compiled', async () => {
  const { told } = await origin({ line: FIRST_LAUNCH + 2 });
  expect(told('assert', null).summary).toBe('In a kernel that model.py:1 launched, a thread failed.');
});

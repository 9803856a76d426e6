import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parsePlace } from '../../common/breakpoint-text';
import { codeKindAt } from '../../main/engine/control/breakpoints/code-kind';
import { checkOptions } from '../../main/engine/control/breakpoints/options';
import { declares, expressionAt, functionAround, namesIn } from '../../renderer/panels/source/code-text';
import { casePath } from '../support/files';

/** The numbers of the lines that are of a kind. */
function linesOf(kind, file, text) {
  const lines = text.trimEnd().split('\n');
  return lines.flatMap((_, at) => (codeKindAt(file, lines, at + 1).kind === kind ? at + 1 : []));
}
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => from + at);

test('device code is told from host code', () => {
  const tour = readFileSync(casePath('tour.cu'), 'utf8');
  expect(linesOf('device', 'tour.cu', tour)).toEqual([...range(16, 23), ...range(25, 46)]);
  const mixed = `namespace a {
__device__ int table[2] = {1, 2};
__host__ __device__ int both() { return 1; }
struct S {
  CUTLASS_DEVICE
  void run() { /* } */ puts("}"); }
  void host() {}
};
// __global__ void no() {
void launch() {
  each([=] __device__ (int i) {
    use(i);
  });
  CHECK_DEVICE (x) { y(); }
}
}`;
  expect(linesOf('device', 'a.cuh', mixed)).toEqual([5, 6, 12, 13]);
});

test('lines of Python kernels are told from those of the host', () => {
  const triton = readFileSync(casePath('triton_add.py'), 'utf8');
  expect(linesOf('other', 'k.py', triton)).toEqual(range(9, 15));
  const numba = `@triton.autotune(
    configs=[],
)
@triton.jit
def tuned(
    x,
):
    """Text
at the margin"""
    x += 1
def plain(a):
    a[0] = 1
def host():
    @cuda.jit(debug=True)
    def inner(a):
        a[0] = 1
    return "cuda.jit(host)"
fast = cuda.jit(plain)`;
  expect(linesOf('host-python', 'k.py', numba)).toEqual([13, 17, 18]);
  expect(codeKindAt('k.py', ['x'], 2).kind).toBe('past-the-end');
});

test('a line belongs to a kernel only inside its own braces', () => {
  const lines = [
    '__global__ void __launch_bounds__(max(A, B)) first(int *p) { p[0] = 1; }',
    'CUTLASS_DEVICE void helper() { return; }',
    '// __global__ void retired(int *p)',
    'template <> __global__ void second<4>(int *p) { auto f = [] __device__() { return 1; };',
    '  p[0] = f(); }',
  ];
  const kernels = [1, 2, 5].map((line) => codeKindAt('k.cu', lines, line).kernel);
  expect(kernels).toEqual(['first', undefined, 'second']);
});

test.each(['(a == 1', 'a[1)', 'a ==', 'a && && b', '== 1', 'a == "x', 'a = 1', 'i++'])(
  '%s is no condition',
  (condition) => {
    expect(() => checkOptions({ enabled: true, condition })).toThrow();
    expect(() => checkOptions({ enabled: true, logMessage: `is {${condition}}` })).toThrow();
  },
);

test.each([
  "c == '('",
  '*p > -1',
  '!done',
  '((float *)p)[0] >= 1.',
  'a<int>::b || ::c',
  '$_streq(s, "a = (")',
  'a ? b : c',
])('%s may be a condition', (condition) =>
  expect(checkOptions({ enabled: true, condition })).toEqual({ enabled: true, condition }),
);

test('typed places', () => {
  expect(parsePlace(' "a b.cu":12 ')).toEqual({ kind: 'line', file: 'a b.cu', line: 12 });
  expect(parsePlace('ns::f<3>')).toEqual({ kind: 'function', name: 'ns::f<3>' });
});

test('the expression under the pointer', () => {
  const under = (marked) => expressionAt(marked.replace('|', ''), marked.indexOf('|'));
  expect(under('x = a.rows[i[0]]->|len + 1')).toBe('a.rows[i[0]]->len');
  expect(under('x = a.ro|ws[i].len')).toBe('a.rows');
  expect(under('x = a[|i]')).toBe('i');
  for (const nothing of ['f().|x', '1.5|f', 'a; // |b', 'puts("|a")', 'a + | b'])
    expect(under(nothing)).toBeUndefined();
});

test('which variables a line names, and which it declares', () => {
  expect(namesIn('c.data[row] = p->out; // sum')).toEqual(['c', 'row', 'p']);
  const declared = (line) => ['a', 'b', 'n'].filter((name) => declares(line, name));
  expect(declared('  const float *a = f(n, n), b;')).toEqual(['a', 'b']);
  expect(declared('  std::vector<int> a(n);')).toEqual(['a']);
  expect(declared('  Matrix a{n, n}, b{n, n};')).toEqual(['a', 'b']);
  expect(declared('  for (int a = 0; a < n; a++) b += a;')).toEqual(['a']);
  for (const line of ['  a = b * n;', '  return a;', '  f(a * b, n);', '  else a = 1;'])
    expect(declared(line)).toEqual([]);
});

test('the function around a line', () => {
  const lines = ['int f() {', '  a;', '}', 'int g() {', '  b;', '}', 'int h;'];
  expect(functionAround((line) => lines[line - 1], lines.length, 5)).toEqual({ first: 4, last: 6 });
});

test.each([
  [
    'after a function of one line',
    'int f(int x) { return x; }\n«int g(int x) {\n  x;‸\n}»\nint h(int x) { return x; }',
  ],
  ['on its first line', 'int f() {\n}\n«int g(int x) {‸\n  x;\n}»\nint h;'],
  ['on its last line', 'int f() {\n}\n«int g(int x) {\n  x;\n}‸»\nint h;'],
  ['of one line', 'int f(int x) { return x; }\n«int g(int x) { return x; }‸»\nint h(int x) { return x; }'],
  [
    'with a label and a pragma',
    '«void g(int x,\n       int y) {\nagain:\n#pragma unroll\n  for (;;) {\n\n    x;‸\n  }\ndone:\n  y;\n}»',
  ],
  [
    'in a struct',
    'struct A {\n  int f(int x) {\n    x;\n  }\npublic:\n«  int g(int x) {\n    if (x) {\n      x;‸\n    }\n  }»\n  int h(int x);\n};',
  ],
  ['with braces on their own lines', 'namespace n\n{\n  int f()\n  {\n  }\n«  int g(int x)\n  {\n    x;‸\n  }»\n}'],
  [
    'in Python',
    'class A(B):\n    def f(x):\n        x\n\n«    def g(\n        x,\n    ):\n        if x:\n            x‸»\n\n    @jit\n    def h(x):',
  ],
])('a function ends where its neighbours begin: %s', (_, marked) => {
  const lineOf = (mark) => marked.slice(0, marked.indexOf(mark)).split('\n').length;
  const lines = marked.replace(/[«»‸]/g, '').split('\n');
  expect(functionAround((line) => lines[line - 1], lines.length, lineOf('‸'))).toEqual({
    first: lineOf('«'),
    last: lineOf('»'),
  });
});

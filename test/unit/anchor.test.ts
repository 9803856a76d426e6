import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anchorAt, findAnchor } from '../../main/engine/control/breakpoints/anchor';

/** Lines are parted by `|`, and `@` marks the breakpoint's line, before the edit and after it. */
function follow(before, after, file = 'a.cu') {
  const lines = (text) => text.replace('@', '').split('|');
  const marked = (text) => text.split('|').findIndex((line) => line.includes('@')) + 1 || undefined;
  const anchor = anchorAt(file, lines(before), marked(before));
  expect(findAnchor(anchor, marked(before), file, lines(after))).toBe(marked(after));
}

const A = 'void a() {|n += 1;|}';
const B = 'void b() {|@n += 2;|}';

test.for([
  ['its text goes to another function', `${A}|${B}`, 'void a() {|n += 2;|}|void b() {|@n += 3;|}'],
  ['lines come above a repeated line', 'void a() {|n++;|@n++;|}', '// x|// y|void a() {|m--;|n++;|@n++;|}'],
  ['it is changed, with new lines above', B, 'void b() {|// why|int k = 1;|@n += k;|}'],
  ['it is deleted', 'void b() {|@x();|y();|}', 'void b() {|@y();|}'],
  ['it moves within its function', 'void b() {|@x();|y();|z();|}', 'void b() {|y();|z();|@x();|}'],
  ['it is indented', B, 'void b() {|  if (c) {|@    n+=2;|  }|}'],
  ['twin functions change places', 'int f() {|@x;|y;|}|int g() {|x;|y;|}', 'int g() {|x;|y;|}|int f() {|@x;|y;|}'],
  ['a copy of its function comes above', B, `void c() {|n += 2;|}|${B}`],
  ['its function gets a parameter', `${A}|${B}`, `void b(int k) {|k++;|@n += k;|}|${A}`],
  ['its function is renamed', `${A}|${B}`, `${A}||void twice() {|@n += 2;|}`],
  ['its function is deleted beside a twin', `void a() {|n += 2;|}|${B}`, 'void a() {|n += 2;|}'],
  ['its function makes way for another', `${B}|${A}`, `void c() {|x();|y();|}|${A}`],
  [
    'two functors change places',
    'struct P {|void operator()() {|@x;|}|};|struct Q {|void operator()() {|x;|}|};',
    'struct Q {|void operator()() {|x;|}|};|struct P {|void operator()() {|@x;|}|};',
  ],
  [
    'its kernel gets other bounds',
    'template <class T>|__global__ void __launch_bounds__(32) k(T *p) {|@*p = 1;|}',
    '__global__ void j() {|*p = 1;|}|template <class T>|__global__ void __launch_bounds__(64) k(T *p) {|@*p = 2;|}',
  ],
  ['it is outside any function', 'int a;|@int b = f();', '// x|int a;|@int b = f();'],
])('a breakpoint follows its line when %s', ([, before, after]) => follow(before, after));

test('a breakpoint follows its line in Python', () => {
  const [f, g] = ['def f(x):|  x += 1|@  store(x)', 'def g(x):|  x += 1|  store(x)'];
  follow(`${f}|${g}`, `import triton|${g}|${f}`, 'k.py');
});

test('no edit takes a breakpoint out of its function', () => {
  const body = fc.array(fc.constantFrom('n++;', 'n += 2;', 'f(n);', '', 'if (n) { g(); }'), { minLength: 1 });
  const bodies = fc.tuple(body, body, body);
  const text = (all, order) => order.flatMap((at) => [`void f${at}() {`, ...all[at], '}']);
  const stays = (before, after, order, offset) => {
    const line = before[0].length + 4 + (offset % before[1].length);
    const edited = text(after, order);
    const found = findAnchor(anchorAt('a.c', text(before, [0, 1, 2]), line), line, 'a.c', edited);
    const first = edited.indexOf('void f1() {') + 1;
    return first <= found && found <= first + after[1].length + 1;
  };
  const orders = fc.shuffledSubarray([0, 1, 2], { minLength: 3 });
  fc.assert(fc.property(bodies, bodies, orders, fc.nat(), stays), { seed: 7, numRuns: 300 });
});

import { isInteger } from '../../common/dtypes';

/** A seeded source of choices. */
export function chooser(seed) {
  let state = seed >>> 0;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

const INTEGERS = [
  '0',
  '1',
  '2',
  '3',
  '7',
  '31',
  '255',
  '1000',
  '-1',
  '5u',
  '0x80000000',
  '2147483647',
  '4294967296',
  '9007199254740993',
  '0xffffffffffffffff',
  '017',
  '3L',
  "'a'",
];
const FLOATS = ['0.5', '1.5f', '0.1f', '0.1', '3.0', '1e10f', '1e-7', '16777217.0'];
const BUILT_INS = [
  'threadIdx.x',
  'threadIdx.y',
  'threadIdx.z',
  'blockIdx.x',
  'blockIdx.y',
  'blockIdx.z',
  'blockDim.x',
  'gridDim.x',
  'clusterIdx.x',
  'clusterDim.x',
  'warpSize',
];
const INTEGER_TYPES = [
  'int',
  'unsigned',
  'short',
  'unsigned short',
  'signed char',
  'unsigned char',
  'long',
  'unsigned long long',
];
export const PLAIN = { name: (name) => name, cast: (pointer) => pointer, shiftRight: (a, b) => `(${a} >> ${b})` };
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>='];

/**
 * Makes random, well-typed C over `variables`, which maps names to their types. `dialect` can spell some parts in
 * another way, and `parts` are its integer operations. Brackets are left out where C's precedence may then regroup the operands, which is as good a test.
 */
export function randomExpression({ below, pick }, variables, registers, dialect = PLAIN) {
  const parts = [];
  /** Follows members, elements and pointers from a variable until it has a value of the wanted kind. */
  const path = (wanted, depth) => {
    let [name, type] = pick([...variables]) ?? [];
    let text = name && dialect.name(name);
    for (let steps = 0; type && steps < 5; steps++) {
      if (type.isReference) type = type.target();
      const kind = 'dtype' in type ? (isInteger(type.dtype) ? 'integer' : 'float') : type.kind;
      if (kind === wanted || (wanted === 'pointer' && kind === 'array') || (wanted === 'any' && below(2))) return text;
      if (wanted === 'pointer' && steps > 0 && 'dtype' in type) return `(&${text})`;
      const index = () =>
        below(2) && depth > 0 ? `(${integer(depth - 1)}) % 3` : pick(['0', '1', '2', 'threadIdx.x']);
      if (kind === 'struct') {
        const member = pick(type.members);
        [text, type] = [`${text}.${member.name}`, member.type];
      } else if (kind === 'array') [text, type] = [`${text}[${index()}]`, type.element];
      else if (kind === 'pointer') [text, type] = [below(2) ? `(*${text})` : `${text}[${index()}]`, type.target()];
      else break;
    }
    return undefined;
  };
  const some = (wanted, depth) => path(wanted, depth) ?? path(wanted, depth) ?? path(wanted, depth);
  const number = (depth) => (below(3) ? integer(depth) : float(depth));
  const float = (depth) =>
    depth <= 0
      ? (below(4) && some('float', 0)) || pick(FLOATS)
      : pick([
          () => `(${float(depth - 1)} ${pick(['+', '-', '*', '/'])} ${number(depth - 1)})`,
          () => `(${number(depth - 1)} ${pick(['+', '-', '*', '/'])} ${float(depth - 1)})`,
          () => `(${pick(['float', 'double'])})(${number(depth - 1)})`,
          () => `(${number(depth - 1)} ? ${float(depth - 1)} : ${number(depth - 1)})`,
          () => some('float', depth) ?? float(0),
        ])();
  const integer = (depth) => {
    if (depth <= 0) return (below(3) && some('integer', 0)) || pick(pick([INTEGERS, BUILT_INS, registers]));
    const [next, pointer] = [() => integer(depth - 1), some('pointer', depth - 1)];
    const text = pick([
      () => `(${next()} ${pick(['+', '-', '*', '/', '%', '&', '|', '^'])} ${next()})`,
      () => `(${next()} ${pick(['+', '*', '&', '<', '||'])} ${next()} ${pick(['-', '/', '^', '==', '&&'])} ${next()})`,
      () => `(${next()} << ${below(4) ? below(32) : next()})`,
      () => dialect.shiftRight(next(), below(4) ? below(32) : next()),
      () => `(${number(depth - 1)} ${pick([...COMPARISONS, '&&', '||'])} ${number(depth - 1)})`,
      () => `(${pick(['-', '~', '!', '+'])} ${next()})`,
      () => `(${pick(INTEGER_TYPES)})(${number(depth - 1)})`,
      () => `(${number(depth - 1)} ? ${next()} : ${next()})`,
      () => `sizeof(${some('any', 0) ?? pick(INTEGER_TYPES)})`,
      () => some('integer', depth) ?? next(),
      () => (pointer ? `((${pointer} + ${below(9)}) ${pick(['-', ...COMPARISONS])} (${pointer} + 4))` : next()),
      () => (pointer ? `((${pick(INTEGER_TYPES)} *)${dialect.cast(pointer)})[${below(5)}]` : next()),
    ])();
    parts.push(text);
    return text;
  };
  const depth = below(4);
  const pointer = () => some('pointer', 1) && `${some('pointer', 1) ?? 0} + ${below(5)}`;
  return { text: pick([integer, integer, float, () => some('any', 1), pointer])(depth) ?? integer(depth), parts };
}

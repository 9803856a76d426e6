import type { AddressSpace } from '../../../../../protocol/coordinates';

const QUALIFIERS = /@(\w+) ?/g;

/** In `@generic float * @local` the pointer is in local memory; in `@shared float [4]` the array is in shared. */
export function splitType(printed: string): { type: string; space?: string } {
  const declarator = printed.slice(printed.lastIndexOf('>') + 1);
  const own = /[*&][^*&]*$/.exec(declarator)?.[0] ?? printed;
  const space = [...own.matchAll(QUALIFIERS)][0]?.[1];
  const type = printed
    .replace(QUALIFIERS, '')
    .replace(/ +(?=\))/g, '')
    .trim();
  return space && space !== 'generic' ? { type, space } : { type };
}

export const isInMemory = (space: string | undefined) =>
  ['local', 'shared', 'global', 'constant', 'parameter'].includes(space ?? '');

export interface CType {
  kind: 'pointer' | 'array' | 'object';
  /** The space of the data, where the type names one. `generic` names none. */
  space?: AddressSpace;
  /** The innermost element's name, without qualifiers or template arguments. A pointer is `*`. */
  element: string;
  /** Of the array, or of the array that is pointed to. An unknown size is 0. */
  sizes: number[];
}

const SPACES: Record<string, AddressSpace> = {
  ...{ global: 'global', managed_global: 'global', shared: 'shared', local: 'local' },
  ...{ constant: 'constant', parameter: 'parameter' },
};

/** Reads what `ptype` prints, such as `const @shared float (*)[16]`. */
export function parseType(printed: string): CType {
  let type = printed.replace(/^type = /, '').replace(/\bcomplex(?:<(float|double)>| (float|double))/, 'complex_$1$2');
  type = type.replace(/^(.*?)\benum\b[^{]*?(?: : ([^{]+))?\{.*\}/s, (_, before, base) => `${before}${base ?? 'int'}`);
  type = type.replace(/(\[with | : |\{).*\}/s, '').replace(/<.*>/s, '');
  type = type.replace(/\(&+\)|&/g, '').replace(/__attribute__ \(\(vector_size\((\d+)\)\)\)/, '[$1]');
  const sizes = [...type.matchAll(/\[([^\]]*)\]/g)].map(([, size]) => Number(size) || 0);
  const levels = type.replace(/\[.*/s, '').split('*');
  const isPointer = sizes.length > 0 ? /\([^)]*\*/.test(type) : levels.length > 1;
  const data = isPointer ? levels.slice(0, -1) : levels;
  const qualifier = /@(\w+)/.exec(data.at(-1) ?? '')?.[1] ?? '';
  const name = data[0]?.replace(/@\w+|\b(const|volatile|restrict|__restrict__|struct|class|union|_Atomic)\b|[()]/g, '');
  return {
    kind: isPointer ? 'pointer' : sizes.length > 0 ? 'array' : 'object',
    space: Object.hasOwn(SPACES, qualifier) ? SPACES[qualifier] : undefined,
    element: data.length > 1 ? '*' : (name ?? '').trim().replace(/\s+/g, ' '),
    sizes,
  };
}

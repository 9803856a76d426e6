const SPACES = /@(\w+) ?/g;

/** In `@generic float * @local` the pointer is in local memory; in `@shared float [4]` the array is in shared. */
export function splitType(printed: string): { type: string; space?: string } {
  const declarator = printed.slice(printed.lastIndexOf('>') + 1);
  const own = declarator.includes('*') ? declarator.slice(declarator.lastIndexOf('*')) : printed;
  const space = [...own.matchAll(SPACES)][0]?.[1];
  const type = printed
    .replace(SPACES, '')
    .replace(/ +(?=\))/g, '')
    .trim();
  return space && space !== 'generic' ? { type, space } : { type };
}

export const isInMemory = (space: string | undefined) =>
  ['local', 'shared', 'global', 'constant', 'parameter'].includes(space ?? '');

const FOLD_ABOVE = 60;

/** Shortens a long C++ name by hiding its deepest template arguments first. */
export function foldName(name: string, limit = FOLD_ABOVE): string {
  for (let depth = 3; depth >= 0 && name.length > limit; depth--) name = hideArguments(name, depth);
  return name.length > limit * 2 ? `${name.slice(0, limit * 2)}…` : name;
}

function hideArguments(name: string, keptDepth: number): string {
  let folded = '';
  let depth = 0;
  for (const part of name.split(/(operator\s*(?:<=>|<<=?|>>=?|->\*?|[<>]=?)|->|[<>])/)) {
    if (part === '>' && depth > 0) depth--;
    if (depth <= keptDepth) folded += part;
    if (part === '<' && depth++ === keptDepth) folded += '…';
  }
  return folded;
}

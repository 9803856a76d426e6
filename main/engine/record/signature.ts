const OPENING = '(<[{';
const CLOSING = ')>]}';

/** The positions of the characters that no bracket encloses, brackets included. */
function outermost(text: string): number[] {
  const positions: number[] = [];
  let depth = 0;
  // The brackets of an operator's name, or of a comparison in a template argument, pair with nothing.
  const plain = text.replace(/operator(<=>|<<=?|>>=?|->|[<>]=?)|->|\)(<<|>>|[<>]=?)\(/g, (word) =>
    '_'.repeat(word.length),
  );
  for (let at = 0; at < plain.length; at++) {
    const char = plain.charAt(at);
    if (CLOSING.includes(char)) depth--;
    if (depth === 0) positions.push(at);
    if (OPENING.includes(char)) depth++;
  }
  return positions;
}

/** Splits "void scale<2>(float*, int)". A name that was not mangled has no types. */
export function parseSignature(signature: string): { name: string; types?: string[] } {
  const open = outermost(signature).at(-2);
  if (!open || !signature.endsWith(')') || signature[open] !== '(') return { name: signature };
  const head = signature.slice(0, open);
  const list = signature.slice(open + 1, -1);
  const ends = [...outermost(list).filter((at) => list[at] === ','), list.length];
  const types = list === '' ? [] : ends.map((end, at) => list.slice((ends[at - 1] ?? -1) + 1, end).trim());
  const afterReturnType = outermost(head).findLast((at) => head[at] === ' ') ?? -1;
  return { name: head.slice(afterReturnType + 1), types };
}

/** "scale" of "ops::scale<2>". */
export const kernelIdentifier = (name: string) =>
  outermost(name)
    .map((at) => name[at])
    .join('')
    .replaceAll('<>', '')
    .split('::')
    .at(-1);

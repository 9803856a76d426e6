import { formatDim3 } from '../../../../common/coordinates';
import { plural } from '../../../../common/counts';
import { formatLocation } from '../../../../common/paths';
import type { SourceLocation } from '../../../../protocol/coordinates';
import type { FindingPlace, ThreadPosition } from '../../../../protocol/findings';
import type { Frame } from '../../../../protocol/session';

export const at = (location: SourceLocation | undefined) => (location ? ` at ${formatLocation(location)}` : '');

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const listed = (items: string[]) => new Intl.ListFormat('en-GB').format(items);

export const threadName = ({ block, thread }: ThreadPosition) =>
  `thread ${formatDim3(thread)} of block ${formatDim3(block)}`;

/** "block (2,0,0)", or "4 blocks". */
export function blocksOf(members: Pick<ThreadPosition, 'block'>[]): string {
  const blocks = [...new Set(members.map(({ block }) => formatDim3(block)))];
  return blocks.length === 1 ? `block ${blocks[0]}` : plural(blocks.length, 'block');
}

/** Leaves out the sentences that do not apply. */
export const sentences = (...items: (string | false | undefined)[]) =>
  items.filter((item): item is string => Boolean(item));

export const placeOfFrame = ({ function: name, address = '?', file, line }: Partial<Frame>): FindingPlace => ({
  label: name?.replace(/^_INTERNAL_\w+::| \[clone .*\]$/g, '') ?? address,
  ...(file && line ? { location: { file, line } } : {}),
});

import { briefCount, plural } from '../../../common/counts';
import { shortenText } from '../../../common/shorten';
import { cellOfThread, groupsInCells, threadOfCell } from '../../../common/thread-layout';
import { formatDoing, formatGroupLine, formatRange, formatSpans, toSpans } from '../../../common/thread-ranges';
import { type Focus, WARP_SIZE } from '../../../protocol/coordinates';
import type { LineGroup, ResidentThreads } from '../../../protocol/resident-threads';
import type { LineAnnotation } from '../../core/annotations';
import { focusThread } from '../../core/session';
import { lineKey } from './resident-threads-store';

const RANGES_IN_HOVER = 4;
const PLACES_APART = 3;
const MAX_RANGE_CHARS = 200;

function describe(group: LineGroup, nameKernel: boolean): string {
  const ranges = group.ranges.slice(0, RANGES_IN_HOVER).map((range) => formatRange(range, nameKernel));
  const shown = ranges.map((range) => shortenText(range, MAX_RANGE_CHARS));
  const heading = [plural(group.count, 'thread'), formatDoing(group)].filter(Boolean).join(', ');
  return [heading, ...shown, ...(group.ranges.length > RANGES_IN_HOVER ? ['and more'] : [])].join('\n');
}

/** How many threads stand on each line, and where the other lanes of the focused warp are. */
export function annotate(resident: ResidentThreads, focus: Focus | undefined): LineAnnotation[] {
  const cell = focus?.kind === 'gpu' ? cellOfThread(resident, focus) : undefined;
  const own = resident.groups[resident.groupOf[cell ?? -1] ?? -1];
  const warpStart = (cell ?? 0) - ((cell ?? 0) % WARP_SIZE);
  const inWarp = groupsInCells(resident, warpStart, cell === undefined ? 0 : WARP_SIZE);
  const nameKernel = resident.blocks[0]?.kernel.id !== resident.blocks.at(-1)?.kernel.id;
  const lines = new Map<string, LineGroup[]>();
  for (const group of resident.groups) lines.set(lineKey(group), [...(lines.get(lineKey(group)) ?? []), group]);

  return [...lines.values()].flatMap((groups): LineAnnotation[] => {
    const [first] = groups;
    if (!first?.file || !first.line) return [];
    const count = groups.reduce((sum, group) => sum + group.count, 0);
    const waiting = groups.reduce((sum, group) => sum + (group.waiting ? group.count : 0), 0);
    const lanes = groups.flatMap((group) => inWarp.get(group) ?? []).sort((a, b) => a - b);
    const focused = groups.some((group) => group === own);
    const elsewhere = lanes.length > 0 && !focused;
    // The other lanes' lines may be out of sight.
    const apart = [...inWarp].filter(([group]) => focused && !groups.includes(group));
    const notes = [
      waiting > 0 && `${plural(waiting, 'thread')} waiting`,
      ...apart
        .slice(0, PLACES_APART)
        .map(([group, others]) => `${plural(others.length, 'lane')} at ${formatGroupLine(group)}`),
      elsewhere && `this warp's ${formatSpans('lane', toSpans(lanes, [WARP_SIZE, 1, 1]))}`,
    ].filter(Boolean);
    const target = elsewhere ? threadOfCell(resident, warpStart + (lanes[0] ?? 0)) : first.example;
    return [
      {
        file: first.file,
        line: first.line,
        tone: groups.some(({ faulted }) => faulted) ? 'error' : 'info',
        gutter: briefCount(count),
        ...(notes.length > 0 && { trailing: notes.join(' · ') }),
        highlight: elsewhere,
        hover: groups.map((group) => describe(group, nameKernel)).join('\n\n'),
        onClick: () => focusThread(target),
      },
    ];
  });
}

import { useMemo } from 'react';
import type { LaneState, LineGroup } from '../../../protocol/resident-threads';
import { useTheme } from '../../core/theme';
import { pixelOf, RAMPS, rampOf, rgbOf } from '../../widgets/colours';
import { lineKey } from './resident-threads-store';

/** A pixel as `ImageData` holds it: red in the lowest byte. */
export type Pixel = number;

const tokenPixel = (name: `--${string}`): Pixel => pixelOf(...rgbOf(name));

const channel = (pixel: Pixel, at: number) => (pixel >>> (8 * at)) & 0xff;

export function mix(from: Pixel, to: Pixel, share: number): Pixel {
  const blend = (at: number) => channel(from, at) * (1 - share) + channel(to, at) * share;
  return pixelOf(blend(0), blend(1), blend(2));
}

export const cssOf = (pixel: Pixel) => `rgb(${channel(pixel, 0)} ${channel(pixel, 1)} ${channel(pixel, 2)})`;

/** The sixth of the series is kept for faults, and the eighth for whatever has no colour of its own. */
const HUES = [1, 2, 3, 4, 5, 7];

/** The colours of the current theme. */
function readPalette() {
  const series = (number: number) => tokenPixel(`--series-${number}`);
  const [surface, text] = [tokenPixel('--surface'), tokenPixel('--text')];
  const calm = (pixel: Pixel) => mix(pixel, surface, 0.5);
  const absent = mix(surface, text, 0.07);
  return {
    absent,
    /** Live, but not what is being looked for. */
    dimmed: mix(surface, text, 0.22),
    /** Live, and not read yet. */
    unread: mix(surface, text, 0.13),
    unknown: series(8),
    alarm: series(6),
    match: series(2),
    calm,
    lines: [...HUES.map(series), ...HUES.map((hue) => mix(series(hue), text, 0.45))],
    states: {
      absent,
      active: series(3),
      divergent: series(2),
      waiting: mix(series(8), surface, 0.35),
      faulted: series(6),
    } satisfies Record<LaneState, Pixel>,
    nan: tokenPixel('--heat-nan'),
    ramp: rampOf(RAMPS.value),
  };
}
export type Palette = ReturnType<typeof readPalette>;

/** Waiters are a quieter shade of their line. */
export function groupColour(palette: Palette, hues: Map<string, number>, group: LineGroup): Pixel {
  if (group.faulted?.count === group.count) return palette.alarm;
  const hue = palette.lines[hues.get(lineKey(group)) ?? -1] ?? palette.unknown;
  return group.waiting ? palette.calm(hue) : hue;
}

export function usePalette(): Palette {
  // biome-ignore lint/correctness/useExhaustiveDependencies: the tokens change with the theme
  return useMemo(readPalette, [useTheme()]);
}

import { useMemo } from 'react';
import type { LaneState, LineGroup } from '../../../protocol/census';
import { token, useTheme } from '../../core/theme';
import { lineKey } from './census-store';

/** A pixel as `ImageData` holds it: red in the lowest byte. */
export type Pixel = number;

function tokenPixel(name: `--${string}`): Pixel {
  const hex = token(name).slice(1);
  // The build shortens #ffffff to #fff.
  const rgb = Number.parseInt(hex.length === 3 ? hex.replace(/./g, '$&$&') : hex, 16);
  return (0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16)) >>> 0;
}

const channel = (pixel: Pixel, at: number) => (pixel >>> (8 * at)) & 0xff;

export function mix(from: Pixel, to: Pixel, share: number): Pixel {
  const blend = (at: number) => Math.round(channel(from, at) * (1 - share) + channel(to, at) * share) << (8 * at);
  return (0xff000000 | blend(0) | blend(1) | blend(2)) >>> 0;
}

export const cssOf = (pixel: Pixel) => `rgb(${channel(pixel, 0)} ${channel(pixel, 1)} ${channel(pixel, 2)})`;

/** Black or white, whichever reads on the pixel. */
export const inkOn = (pixel: Pixel) =>
  0.3 * channel(pixel, 0) + 0.59 * channel(pixel, 1) + 0.11 * channel(pixel, 2) > 135 ? 'black' : 'white';

/** The sixth of the series is kept for faults, and the eighth for whatever has no colour of its own. */
const HUES = [1, 2, 3, 4, 5, 7];
const RAMP_STOPS = 5;
const RAMP_STEPS = 256;

/** The colours of the current theme. */
function readPalette() {
  const series = (number: number) => tokenPixel(`--series-${number}`);
  const [surface, text] = [tokenPixel('--surface'), tokenPixel('--text')];
  const stops = Array.from({ length: RAMP_STOPS }, (_, at) => tokenPixel(`--heat-${at + 1}`));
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
      waiting: calm(series(1)),
      faulted: series(6),
    } satisfies Record<LaneState, Pixel>,
    ramp: Array.from({ length: RAMP_STEPS }, (_, step) => {
      const place = (step / RAMP_STEPS) * (RAMP_STOPS - 1);
      return mix(stops[Math.floor(place)] ?? 0, stops[Math.ceil(place)] ?? 0, place % 1);
    }),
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

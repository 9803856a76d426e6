import { token } from '../core/theme';

export type Rgb = [number, number, number];

export interface Range {
  min: number;
  max: number;
}

export const RAMPS = {
  value: ['--heat-1', '--heat-2', '--heat-3', '--heat-4', '--heat-5'],
  difference: ['--series-1', '--hover', '--series-6'],
} as const;

export function rgbOf(name: `--${string}`): Rgb {
  const digits = token(name).slice(1);
  // The build shortens #ffffff to #fff.
  const full = Number.parseInt(digits.length === 3 ? digits.replace(/./g, '$&$&') : digits, 16);
  return [full >> 16, (full >> 8) & 255, full & 255];
}

/** As a pixel of `ImageData`, seen through a `Uint32Array`. */
export const pixelOf = (red: number, green: number, blue: number, alpha = 255) =>
  ((alpha << 24) | (blue << 16) | (green << 8) | red) >>> 0;

export const isLight = (pixel: number) =>
  (pixel & 255) * 0.3 + ((pixel >> 8) & 255) * 0.6 + ((pixel >> 16) & 255) * 0.1 > 125;

/** 256 pixels that run through the stops. */
export function rampOf(names: readonly `--${string}`[]): Uint32Array {
  const stops = names.map(rgbOf);
  return new Uint32Array(256).map((_, level) => {
    const at = (level / 255) * (stops.length - 1);
    const [from, to] = [stops[Math.floor(at)], stops[Math.ceil(at)]];
    const mix = (part: 0 | 1 | 2) => (from?.[part] ?? 0) * (1 - (at % 1)) + (to?.[part] ?? 0) * (at % 1);
    return pixelOf(mix(0), mix(1), mix(2));
  });
}

/** Where a value lies in a range, from 0 to 1. Halving keeps the widest range finite. */
export const fractionOf = (value: number, { min, max }: Range) =>
  max > min ? Math.max(0, Math.min(1, (value / 2 - min / 2) / (max / 2 - min / 2))) : 0.5;

/** Of the finite elements of these cells. */
export function rangeOf({ low, high }: { low: Float64Array; high: Float64Array }): Range {
  const range = { min: Infinity, max: -Infinity };
  for (let cell = 0; cell < low.length; cell++) {
    range.min = Math.min(range.min, low[cell] ?? 0);
    range.max = Math.max(range.max, high[cell] ?? 0);
  }
  return range;
}

/** For axes and cells, where room is short. */
export function brief(value: number, digits = 4): string {
  if (!Number.isFinite(value)) return String(value).replace('Infinity', 'inf');
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e7)) return value.toExponential(digits - 1).replace(/\.?0*e\+?/, 'e');
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

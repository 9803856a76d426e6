import type { DockviewApi, SerializedDockview } from 'dockview-react';
import { z } from 'zod';
import { type Panel, panelsOf, type Region } from '../core/contributions';
import { readPreference, writePreference } from '../core/preferences';
import { hasSession, type View } from '../core/view';

/** `known` tells a panel that the user closed from one that a later release has added. */
const storedLayout = z
  .object({ version: z.literal(1), known: z.array(z.string()), dock: z.custom<SerializedDockview>() })
  .optional();

/** Each region splits off the one it names, or off the whole window. */
const SPLITS: Record<Region, ['left' | 'right' | 'below', Region?]> = {
  center: ['right'],
  'right-top': ['right'],
  'right-bottom': ['below', 'right-top'],
  bottom: ['below'],
  'left-top': ['left'],
  'left-middle': ['below', 'left-top'],
  'left-bottom': ['below', 'left-middle'],
};

interface Plan {
  /** A region that splits off the window runs along all that was made before it. */
  order: Region[];
  /** Fractions of the window. */
  sizes: [Region, { width?: number; height?: number }][];
}

const ROOMY: Plan = {
  order: ['center', 'right-top', 'right-bottom', 'bottom', 'left-top', 'left-middle', 'left-bottom'],
  sizes: [
    ['left-top', { width: 0.23, height: 0.2 }],
    ['left-bottom', { height: 0.22 }],
    ['bottom', { height: 0.24 }],
    ['right-top', { width: 0.31 }],
  ],
};

/** In a low window the map and the tensor would be all controls and no picture, so their column gets the whole height. */
const LOW: Plan = {
  order: ['center', 'left-top', 'left-middle', 'left-bottom', 'bottom', 'right-top', 'right-bottom'],
  sizes: [
    ['right-top', { width: 0.31, height: 0.45 }],
    ['bottom', { height: 0.27 }],
    ['left-top', { width: 0.23, height: 0.2 }],
    ['left-bottom', { height: 0.17 }],
  ],
};
const LOW_PX = 760;

/** For the views without a session, which have few panels. */
const SPARSE: Plan = {
  order: ['center', 'right-top', 'bottom'],
  sizes: [
    ['bottom', { height: 0.38 }],
    ['right-top', { width: 0.42 }],
  ],
};

const preferenceOf = (view: View) => (view === 'session' ? 'layout' : `layout.${view}`);

const groupOf = (api: DockviewApi, view: View, region: Region | undefined) =>
  panelsOf(view)
    .filter((panel) => panel.region === region)
    .flatMap(({ id }) => api.getPanel(id)?.group ?? [])[0];

/** Adds a panel beside the others of its region, or where that region belongs. */
export function addPanel(api: DockviewApi, view: View, { id, title, region }: Panel, inactive: boolean): void {
  const sibling = groupOf(api, view, region);
  const [direction, splitFrom] = SPLITS[region];
  const neighbour = groupOf(api, view, splitFrom);
  const edge = splitFrom ? (region.startsWith('left') ? 'left' : 'right') : direction;
  const position = sibling
    ? { referenceGroup: sibling }
    : neighbour
      ? { referenceGroup: neighbour, direction }
      : { direction: edge };
  api.addPanel({ id, title, component: 'panel', position, inactive: inactive && sibling !== undefined });
}

export function defaultLayout(api: DockviewApi, view: View): void {
  const { order, sizes } = !hasSession(view) ? SPARSE : api.height < LOW_PX ? LOW : ROOMY;
  api.clear();
  for (const region of order) {
    for (const panel of panelsOf(view)) if (panel.region === region && !panel.closed) addPanel(api, view, panel, true);
  }
  for (const [region, { width, height }] of sizes) {
    groupOf(api, view, region)?.api.setSize({
      width: width && width * api.width,
      height: height && height * api.height,
    });
  }
  // It has no breakpoints, and its stack goes on into the launch.
  if (view === 'dump') groupOf(api, view, 'left-top')?.api.setSize({ height: 0.42 * api.height });
  groupOf(api, view, 'center')?.api.setActive();
}

export function restoreLayout(api: DockviewApi, view: View): void {
  const panels = panelsOf(view);
  const stored = readPreference(preferenceOf(view), storedLayout, undefined);
  if (!stored) {
    defaultLayout(api, view);
    return;
  }
  try {
    api.fromJSON(stored.dock);
    for (const panel of api.panels) if (!panels.some(({ id }) => id === panel.id)) api.removePanel(panel);
    for (const panel of panels)
      if (!panel.closed && !stored.known.includes(panel.id) && !api.getPanel(panel.id))
        addPanel(api, view, panel, true);
  } catch {
    defaultLayout(api, view);
  }
}

export function saveLayout(api: DockviewApi, view: View): void {
  writePreference(preferenceOf(view), { version: 1, known: panelsOf(view).map(({ id }) => id), dock: api.toJSON() });
}

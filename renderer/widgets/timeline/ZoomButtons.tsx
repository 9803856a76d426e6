import { IconButton } from '../Icon';
import type { useTimeRange } from './time-range';

export const ZoomButtons = ({ of: { move, setRange } }: { of: ReturnType<typeof useTimeRange> }) => (
  <>
    <IconButton icon="zoom-in" label="Zoom in (W)" onClick={() => move(0.4, 0.5)} />
    <IconButton icon="zoom-out" label="Zoom out (S)" onClick={() => move(2.5, 0.5)} />
    <IconButton icon="screen-full" label="Whole run (0)" onClick={() => setRange(undefined)} />
  </>
);

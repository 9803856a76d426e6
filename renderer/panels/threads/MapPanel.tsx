import { useMemo, useRef, useState } from 'react';
import { z } from 'zod';
import { cellOfThread } from '../../../common/thread-layout';
import { WARP_SIZE } from '../../../protocol/coordinates';
import type { LineGroup, ResidentThreads } from '../../../protocol/resident-threads';
import { useIntent } from '../../core/intents';
import { usePreference } from '../../core/preferences';
import { useSession } from '../../core/session';
import { byLine, byMatch, byState, byValue, unread } from './colourings';
import { ExpressionInput, useQuestion } from './ExpressionInput';
import { findThreads } from './intents';
import { LineLegend, MatchLegend, StateLegend, ValueLegend } from './Legends';
import { usePalette } from './palette';
import { CellLine, CellValue, Whereabouts } from './Readout';
import { ResidentThreadsView } from './ResidentThreadsView';
import { useResidentThreads } from './resident-threads-store';
import { SweepStatus } from './SweepStatus';
import { gridSections, smSections } from './sections';
import { ThreadCanvas } from './ThreadCanvas';
import { type Sweep, useSweep } from './use-sweep';

const arrangements = z.enum(['grid', 'sm']);
const colourModes = z.enum(['line', 'state', 'value']);

export default function MapPanel() {
  const [arrangement, setArrangement] = usePreference('map.arrangement', arrangements, 'grid');
  const [colour, setColour] = useState<z.infer<typeof colourModes>>('line');
  const questions = { value: useQuestion(), condition: useQuestion() };
  const input = useRef<HTMLInputElement>(null);
  const role = colour === 'value' ? 'value' : 'condition';
  const question = questions[role];
  const { expression, revision } = question;
  const state = useSweep(expression, 'all', { revision });
  const { sweep, stale: sweepIsStale } = state;
  const residentStop = useResidentThreads((state) => state.stop);
  useIntent(findThreads, () => {
    if (colour === 'value') setColour('line');
    // The panel may have only now come to the front.
    requestAnimationFrame(() => input.current?.select());
  });

  const mode = !expression ? (colour === 'state' ? 'state' : 'line') : role;
  return (
    <>
      <div className="panel-bar thread-bar">
        <select
          aria-label="Arrange by"
          title="Arrange by"
          value={arrangement}
          onChange={({ target }) => setArrangement(arrangements.parse(target.value))}
        >
          <option value="grid">Grid</option>
          <option value="sm">SMs</option>
        </select>
        <select
          aria-label="Colour by"
          title="Colour by"
          value={colour}
          onChange={({ target }) => setColour(colourModes.parse(target.value))}
        >
          <option value="line">Line</option>
          <option value="state">State</option>
          <option value="value">Value</option>
        </select>
        <ExpressionInput
          ref={input}
          label={role === 'value' ? 'Expression to colour by' : 'Find threads where'}
          question={question}
          asTyped
        />
      </div>
      <SweepStatus state={state} question={question} />
      <ResidentThreadsView what="every thread on the GPU">
        {(resident, stale) => (
          // Cells are numbered alike only at one stop.
          <GpuMap
            resident={resident}
            stale={stale}
            bySm={arrangement === 'sm'}
            mode={mode}
            sweep={sweep?.stop === residentStop && (stale || !sweepIsStale) ? sweep : undefined}
          />
        )}
      </ResidentThreadsView>
    </>
  );
}

interface GpuMapProps {
  resident: ResidentThreads;
  stale: boolean;
  bySm: boolean;
  mode: 'line' | 'state' | 'value' | 'condition';
  sweep?: Sweep;
}

function GpuMap({ resident, stale, bySm, mode, sweep }: GpuMapProps) {
  const palette = usePalette();
  const hues = useResidentThreads((state) => state.hues);
  const thread = useSession()?.selection?.thread;
  const focus = thread?.kind === 'gpu' ? cellOfThread(resident, thread) : undefined;
  const [pointed, setPointed] = useState<LineGroup>();
  const only = pointed && resident.groups.includes(pointed) ? pointed : undefined;
  const sections = useMemo(() => (bySm ? smSections(resident) : gridSections(resident)), [resident, bySm]);
  const matches = useMemo(
    () => (mode === 'condition' && sweep?.result.liveCells.filter((cell) => sweep.result.holds(cell))) || [],
    [mode, sweep],
  );
  const colouring = useMemo(() => {
    if (mode === 'line') return byLine(resident, palette, hues, only);
    if (mode === 'state') return byState(resident, palette);
    if (!sweep) return unread(resident, palette);
    return mode === 'value' ? byValue(sweep, palette) : byMatch(sweep, matches, palette);
  }, [resident, palette, hues, only, mode, sweep, matches]);

  return (
    <ThreadCanvas
      label="GPU map"
      layout={resident}
      sections={sections}
      colouring={colouring}
      stale={stale}
      isLive={(cell) => resident.stateOf[cell] !== 0}
      describe={(cell) => (
        <>
          <Whereabouts layout={resident} cell={cell} slot={resident.slotOf[Math.floor(cell / WARP_SIZE)]} />
          <div className="row">
            {sweep && resident.stateOf[cell] !== 0 && <CellValue sweep={sweep} cell={cell} />}
            <CellLine resident={resident} cell={cell} />
          </div>
        </>
      )}
    >
      <div
        className={stale || resident.provisional ? 'stale' : ''}
        data-resident={stale ? 'stale' : resident.provisional ? 'provisional' : 'final'}
      >
        {mode === 'line' && <LineLegend resident={resident} onPoint={setPointed} />}
        {mode === 'state' && <StateLegend resident={resident} />}
        {mode === 'value' && sweep && <ValueLegend sweep={sweep} focus={focus} />}
        {mode === 'condition' && sweep && <MatchLegend sweep={sweep} matches={matches} focus={focus} />}
      </div>
    </ThreadCanvas>
  );
}

import type { SessionState } from '../../../protocol/session';
import { savedTrace, shownTrace } from '../../../protocol/trace';
import { latest } from '../../core/bridge';
import { type Command, type Contribution, fill } from '../../core/contributions';

const launched = (session: SessionState | undefined) =>
  session?.target.kind === 'launch' && session.status !== 'starting';
const hasTrace = () => Boolean(latest(savedTrace) ?? latest(shownTrace));
const views = { process: 'bottom', trace: 'center' } as const;

const command = (
  name: keyof typeof import('./commands'),
  title: string,
  menu: Command['menu'],
  enabled?: Command['enabled'],
): Command => ({
  id: `trace.${name}`,
  title,
  menu,
  enabled,
  run: async () => (await import('./commands'))[name](),
});

export default {
  panels: [
    { id: 'launches', title: 'Launches', region: 'bottom', order: 20, views, load: () => import('./LaunchesPanel') },
    { id: 'calls', title: 'API Calls', region: 'bottom', order: 30, views, load: () => import('./CallsPanel') },
    { id: 'timeline', title: 'Timeline', region: 'bottom', order: 40, views, load: () => import('./TimelinePanel') },
    {
      id: 'allocations',
      title: 'Allocations',
      region: 'bottom',
      order: 50,
      views,
      load: () => import('./AllocationsPanel'),
    },
  ],
  commands: [
    command('breakAtLaunch', 'Break at Launch…', ['GPU', '5-trace'], launched),
    command('runToNan', 'Run to the First NaN…', ['GPU', '5-trace'], launched),
    command('timeRun', 'Time This Run', ['GPU', '5-trace'], launched),
    command('toggleTracer', 'Switch the Tracer On or Off', ['GPU', '5-trace']),
    command('open', 'Open Trace…', ['File', '6-trace']),
    command('save', 'Save Trace…', ['File', '6-trace'], hasTrace),
    command('exportForPerfetto', 'Export Trace for Perfetto…', ['File', '6-trace'], hasTrace),
  ],
  fills: [
    fill('top', 20, () => import('./TraceBar')),
    fill('overlay', 60, () => import('./Overlay')),
    fill('statusBar', 20, () => import('./NanStatus')),
  ],
} satisfies Contribution;

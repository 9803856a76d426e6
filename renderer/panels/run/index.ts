import { savedRun } from '../../../protocol/saved-run';
import { latest } from '../../core/bridge';
import { type Command, type Contribution, fill } from '../../core/contributions';
import { canKeep } from './state';

const command = (name: keyof typeof import('./commands'), title: string, rest: Partial<Command> = {}): Command => ({
  id: `recorded.${name}`,
  title,
  menu: ['View', '4-ranks'],
  enabled: () => latest(savedRun) !== undefined,
  run: async () => (await import('./commands'))[name](),
  ...rest,
});

export default {
  panels: [
    {
      id: 'ranks',
      title: 'Ranks',
      region: 'bottom',
      order: 45,
      closed: true,
      views: { run: 'bottom', dump: 'bottom', process: 'bottom' },
      load: () => import('./RanksPanel'),
    },
  ],
  commands: [
    command('open', 'Open Saved Run…', { menu: ['File', '2-open'], enabled: undefined }),
    command('keep', 'Save Run…', { menu: ['File', '5-save'], enabled: () => canKeep(latest(savedRun)) }),
    command('again', 'Record a Run Without the Debugger', {
      menu: ['GPU', '1-findings'],
      enabled: (session) => session?.target.kind === 'launch' && session.status !== 'starting',
    }),
    command('wholeRun', 'Show the Whole Run', { keys: 'Alt+Home' }),
    command('pickRank', 'Go to Rank…', { keys: 'Ctrl+R' }),
    command('nextRank', 'Next Rank', { keys: 'Ctrl+Alt+PageDown' }),
    command('previousRank', 'Previous Rank', { keys: 'Ctrl+Alt+PageUp' }),
  ],
  fills: [
    fill('top', 10, () => import('./RunBar')),
    fill('overlay', 70, () => import('./Overlay')),
    fill('startAction', 20, async () => ({ default: (await import('./Overlay')).OnStartPage })),
  ],
} satisfies Contribution;

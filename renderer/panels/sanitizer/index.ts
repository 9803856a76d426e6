import { sanitizerTool, startSanitizer } from '../../../protocol/sanitizer';
import { call } from '../../core/bridge';
import type { Command, Contribution } from '../../core/contributions';
import { showPanel } from '../../core/intents';

export default {
  panels: [
    {
      id: 'sanitizer',
      title: 'Sanitizer',
      region: 'bottom',
      order: 65,
      closed: true,
      load: () => import('./SanitizerPanel'),
    },
  ],
  commands: sanitizerTool.options.map(
    (tool): Command => ({
      id: `sanitizer.${tool}`,
      title: `Run Under compute-sanitizer: ${tool}`,
      menu: ['Run', '7-sanitizer'],
      enabled: (session) => session?.target.kind === 'launch',
      run: () => {
        showPanel({ id: 'sanitizer' });
        return call(startSanitizer, { tool });
      },
    }),
  ),
} satisfies Contribution;

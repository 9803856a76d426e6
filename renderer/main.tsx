import '@vscode/codicons/dist/codicon.css';
import './shell/tokens.css';
import './shell/base.css';
import { createRoot } from 'react-dom/client';
import { type Contribution, contribute, panels } from './core/contributions';
import { App } from './shell/App';
import { panelCommand, shellCommands } from './shell/commands';

contribute({ commands: shellCommands });
// Each folder of panels/ brings itself in. Its index stays small and loads its components when they are first shown.
for (const contribution of Object.values(
  import.meta.glob<Contribution>('./panels/*/index.ts', { eager: true, import: 'default' }),
)) {
  contribute(contribution);
}
contribute({ commands: panels.map(panelCommand) });

const root = document.getElementById('root');
if (root) createRoot(root).render(<App />);

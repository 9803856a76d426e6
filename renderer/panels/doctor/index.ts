import { type Contribution, fill } from '../../core/contributions';
import { useOpenDialog } from './open-dialog';

export default {
  commands: [
    {
      id: 'doctor.open',
      title: 'Doctor: Check This Machine…',
      menu: ['Help', '2-trouble'],
      run: () => useOpenDialog.setState({ open: 'doctor' }),
    },
    {
      id: 'doctor.bugReport',
      title: 'Save a Bug Report…',
      menu: ['Help', '2-trouble'],
      run: () => useOpenDialog.setState({ open: 'bug-report' }),
    },
  ],
  fills: [
    fill('overlay', 50, async () => ({ default: (await import('./entrances')).Dialogs })),
    fill('startAction', 90, async () => ({ default: (await import('./entrances')).OnStartPage })),
    fill('failureAction', 10, async () => ({ default: (await import('./entrances')).OnFailure })),
  ],
} satisfies Contribution;

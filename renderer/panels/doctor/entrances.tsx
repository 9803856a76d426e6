import { lazily } from '../../core/contributions';
import { runCommand } from '../../core/run-command';
import { StartAction } from '../../widgets/StartAction';
import { useOpenDialog } from './open-dialog';

const DoctorDialog = lazily(() => import('./DoctorDialog'));
const BugReportDialog = lazily(() => import('./BugReportDialog'));

export function Dialogs() {
  const { open } = useOpenDialog();
  return open && (open === 'doctor' ? <DoctorDialog /> : <BugReportDialog />);
}

export const OnStartPage = () => (
  <StartAction command="doctor.open" icon="pulse" title="Doctor" detail="Can this machine debug GPU code?" />
);

export const OnFailure = () => (
  <button type="button" onClick={() => runCommand('doctor.open')}>
    Doctor
  </button>
);

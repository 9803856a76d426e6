import { useSteadyFocus } from '../../core/session';
import { useKernels } from './kernels';

export default function DeviceName() {
  const thread = useSteadyFocus();
  const devices = useKernels()?.devices ?? [];
  const device = thread?.kind === 'gpu' ? devices.find((candidate) => candidate.device === thread.device) : devices[0];
  return device && <span>{device.name}</span>;
}

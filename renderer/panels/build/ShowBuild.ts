import { useEffect, useRef } from 'react';
import { buildState } from '../../../protocol/launching';
import { useTopic } from '../../core/bridge';
import { showPanel } from '../../core/intents';

/** Brings the Build panel forward for a build, and gives its place back to the terminal once that has passed. */
export default function ShowBuild() {
  const status = useTopic(buildState, (build) => build?.status);
  const shown = useRef(false);
  useEffect(() => {
    if (status === 'running' || status === 'failed') showPanel({ id: 'build' });
    if (status === 'passed' && shown.current) showPanel({ id: 'terminal' });
    shown.current = status === 'running';
  }, [status]);
  return null;
}

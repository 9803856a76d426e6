import { useSession } from '../../core/session';
import { Empty, NeedsStop } from '../../widgets/Status';
import { VariableTree } from './VariableTree';

export default function VariablesPanel() {
  const selection = useSession()?.selection;
  return (
    <VariableTree label="Variables" whenIdle={<NeedsStop what="arguments and local variables" />}>
      <Empty>
        {selection?.thread.kind === 'gpu'
          ? 'No variables here. Optimised device code has none: see Registers, or build with nvcc -G.'
          : selection?.frame.file
            ? 'This function has no variables.'
            : 'This frame has no debug information. Choose another in the stack, or build with -g.'}
      </Empty>
    </VariableTree>
  );
}

import { StartAction } from '../../widgets/StartAction';

export default function ConfigurationAction() {
  return (
    <StartAction command="open.configuration" icon="json" title="launch.json" detail="Use your set-up from VS Code" />
  );
}

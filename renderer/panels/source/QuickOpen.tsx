import { baseName } from '../../../common/paths';
import { listSources } from '../../../protocol/sources';
import { showPanel, showSource } from '../../core/intents';
import { useQuery } from '../../core/query';
import { QuickPick } from '../../widgets/QuickPick';
import { QueryStatus } from '../../widgets/Status';
import { sourceActions, useSourceUi } from './actions';

export default function QuickOpen() {
  return useSourceUi((ui) => ui.quickOpen) && <Files />;
}

function Files() {
  const query = useQuery(listSources, {});
  const files = (query.data ?? []).map((file) => ({
    id: file,
    label: baseName(file),
    detail: file.slice(0, Math.max(0, file.lastIndexOf('/'))),
    run() {
      showSource({ file });
      setTimeout(() => showPanel({ id: 'source', takeKeyboard: true }));
    },
  }));
  const other = { id: '', label: 'Open another file…', run: sourceActions.openFile };
  return (
    <QuickPick
      title="Go to a source file"
      choices={query.loading ? [] : [...files, other]}
      onClose={() => useSourceUi.setState({ quickOpen: false })}
    >
      <QueryStatus query={query} label="Listing the program's files" />
    </QuickPick>
  );
}

import { useState } from 'react';
import { z } from 'zod';
import { showWatch, useIntent } from '../../core/intents';
import { usePreference } from '../../core/preferences';
import { useSession } from '../../core/session';
import { IconButton } from '../../widgets/Icon';
import { List } from '../../widgets/List';
import { Empty } from '../../widgets/Status';
import { VariableTree } from './VariableTree';

const storedWatches = z.array(z.string());
const NONE: string[] = [];
const MAX_WATCHES = 200;

export default function WatchPanel() {
  const workspace = useSession()?.workspace;
  const [watches, setWatches] = usePreference(`watches:${workspace}`, storedWatches, NONE);
  const [draft, setDraft] = useState('');
  const add = (expression: string) => {
    if (workspace && expression && !watches.includes(expression))
      setWatches([...watches, expression].slice(-MAX_WATCHES));
  };
  const remove = (expression: string) => setWatches(watches.filter((other) => other !== expression));
  useIntent(showWatch, ({ expression }) => add(expression.trim()));

  const unevaluated = (
    <List label="Watches" items={watches} onKey={({ key }, expression) => key === 'Delete' && remove(expression)}>
      {(expression) => (
        <>
          <span className="mono ellipsis grow muted">{expression}</span>
          <IconButton
            icon="close"
            className="on-hover"
            tabIndex={-1}
            label={`Remove ${expression}`}
            onClick={() => remove(expression)}
          />
        </>
      )}
    </List>
  );
  return (
    <>
      <form
        className="panel-bar"
        onSubmit={(event) => {
          event.preventDefault();
          add(draft.trim());
          setDraft('');
        }}
      >
        <input
          data-first-focus
          className="mono grow"
          aria-label="Expression to watch"
          placeholder="Add an expression"
          value={draft}
          onChange={({ target }) => setDraft(target.value)}
        />
      </form>
      {watches.length === 0 ? (
        <Empty>Expressions added here are evaluated at every stop, in the selected thread and frame.</Empty>
      ) : (
        <VariableTree label="Watches" expressions={watches} onRemove={remove} whenIdle={unevaluated} />
      )}
    </>
  );
}

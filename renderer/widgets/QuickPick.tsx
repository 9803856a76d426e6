import fuzzysort from 'fuzzysort';
import { type KeyboardEvent, type ReactNode, useId, useState } from 'react';
import { Dialog } from './Dialog';

export interface Choice {
  id: string;
  label: string;
  /** Dimmed, after the label, and searched too. */
  detail?: string;
  /** At the right edge. */
  hint?: ReactNode;
  run(): unknown;
}

const MAX_SHOWN = 200;

interface QuickPickProps {
  title: string;
  choices: Choice[];
  /** Shown above the choices: progress, a problem, or more controls. */
  children?: ReactNode;
  onClose(): void;
}

/** Type to narrow, Enter to choose. */
export function QuickPick({ title, choices, children, onClose }: QuickPickProps) {
  const id = useId();
  const [search, setSearch] = useState('');
  const [wanted, setCursor] = useState(0);
  const shown = search.trim()
    ? fuzzysort
        .go(search, choices, { keys: ['label', 'detail'], limit: MAX_SHOWN, threshold: 0 })
        .map((result) => result.obj)
    : choices.slice(0, MAX_SHOWN);
  const cursor = Math.min(wanted, shown.length - 1);
  const choose = (choice: Choice | undefined) => {
    if (!choice) return;
    onClose();
    // After the dialog has given the keyboard back, so that the choice can take it.
    setTimeout(choice.run);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key !== 'Enter' && !move) return;
    event.preventDefault();
    if (!move) return choose(shown[cursor]);
    const next = (cursor + move + shown.length) % Math.max(shown.length, 1);
    setCursor(next);
    document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: 'nearest' });
  };
  return (
    <Dialog title={title} variant="picker" onClose={onClose}>
      <input
        role="combobox"
        aria-expanded
        aria-label={title}
        aria-controls={id}
        aria-activedescendant={cursor >= 0 ? `${id}-${cursor}` : undefined}
        placeholder={title}
        value={search}
        onChange={(event) => {
          setSearch(event.target.value);
          setCursor(0);
        }}
        onKeyDown={onKeyDown}
      />
      {children}
      <div id={id} role="listbox" aria-label={title} className="choices" hidden={shown.length === 0}>
        {shown.map((choice, position) => (
          // biome-ignore lint/a11y: the input handles the keys
          <div
            key={choice.id}
            id={`${id}-${position}`}
            role="option"
            aria-selected={position === cursor}
            onClick={() => choose(choice)}
          >
            <span className="ellipsis">{choice.label}</span>
            <span className="muted ellipsis choice-detail">{choice.detail}</span>
            {choice.hint}
          </div>
        ))}
      </div>
      {shown.length === 0 && search && <div className="empty">Nothing matches.</div>}
    </Dialog>
  );
}

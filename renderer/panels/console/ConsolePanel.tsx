import './console.css';
import { type KeyboardEvent, useLayoutEffect, useRef, useState } from 'react';
import { z } from 'zod';
import { completeConsoleCommand, consoleRevision, readConsole, runConsoleCommand } from '../../../protocol/console';
import { call, useTopic } from '../../core/bridge';
import { act } from '../../core/messages';
import { usePreference } from '../../core/preferences';
import { useQuery } from '../../core/query';

const SHOWN_LINES = 2000;
const MAX_HISTORY = 200;
const storedHistory = z.array(z.string());
const NONE: string[] = [];

export default function ConsolePanel() {
  const { data: lines } = useQuery(readConsole, { count: SHOWN_LINES }, { revision: useTopic(consoleRevision) });
  const transcript = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (lines && following.current) transcript.current?.scrollTo(0, transcript.current.scrollHeight);
  }, [lines]);
  return (
    <>
      <div
        ref={transcript}
        role="log"
        aria-label="cuda-gdb's output"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        tabIndex={0}
        className="panel-body transcript mono"
        onScroll={({ currentTarget: box }) => {
          following.current = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
        }}
      >
        {lines?.map(({ kind, text }, at) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a line is only text
          <div key={at} className={`line-${kind}`}>
            {text}
          </div>
        ))}
      </div>
      <Prompt
        onSubmit={() => {
          following.current = true;
        }}
      />
    </>
  );
}

function Prompt({ onSubmit }: { onSubmit(): void }) {
  const [history, setHistory] = usePreference('consoleHistory', storedHistory, NONE);
  const [line, setLine] = useState('');
  const [matches, setMatches] = useState(NONE);
  const browsing = useRef({ back: 0, draft: '' });

  const complete = async () => {
    const found = await call(completeConsoleCommand, { line }).catch(() => undefined);
    if (!found) return;
    setLine((now) => (now === line ? `${found.common ?? line}${found.matches.length === 1 ? ' ' : ''}` : now));
    setMatches(found.matches.length > 1 ? found.matches.map((match) => match.slice(line.lastIndexOf(' ') + 1)) : NONE);
  };
  const recall = (step: number) => {
    const { back, draft } = browsing.current;
    const next = Math.max(0, Math.min(history.length, back + step));
    browsing.current = { back: next, draft: back === 0 ? line : draft };
    setLine(next === 0 ? browsing.current.draft : (history.at(-next) ?? ''));
  };
  const submit = () => {
    if (line.trim() === '') return;
    setHistory([...history.filter((other) => other !== line), line].slice(-MAX_HISTORY));
    browsing.current = { back: 0, draft: '' };
    setLine('');
    onSubmit();
    void act(runConsoleCommand, { line });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    setMatches(NONE);
    const keys: Record<string, (() => unknown) | undefined> = {
      Enter: submit,
      ArrowUp: () => recall(1),
      ArrowDown: () => recall(-1),
      Escape: () => setLine(''),
      // On an empty line Tab moves on, so that the keyboard is not trapped.
      Tab: line && !event.shiftKey ? complete : undefined,
    };
    const action = keys[event.key];
    if (action) event.preventDefault();
    action?.();
  };
  return (
    <>
      {matches.length > 0 && <output className="completions mono muted">{matches.join('   ')}</output>}
      <label className="prompt row mono">
        <span className="muted">(cuda-gdb)</span>
        <input
          data-first-focus
          className="grow"
          aria-label="cuda-gdb command"
          placeholder="A command; Tab completes"
          value={line}
          onChange={({ target }) => setLine(target.value)}
          onKeyDown={onKeyDown}
        />
      </label>
    </>
  );
}

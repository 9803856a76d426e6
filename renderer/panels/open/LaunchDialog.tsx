import './open.css';
import { useId, useState } from 'react';
import { type Problem, toProblem } from '../../../protocol/errors';
import { sessionState, startSession } from '../../../protocol/session';
import { recentTargets } from '../../../protocol/start';
import { chooseFile } from '../../../protocol/window';
import { latest } from '../../core/bridge';
import { act } from '../../core/messages';
import { Dialog } from '../../widgets/Dialog';
import { IconButton } from '../../widgets/Icon';
import { ProblemView } from '../../widgets/Status';
import { formOf, type LaunchForm, targetOf } from './launch-form';

/** Starts from the session's launch, even one that failed, so that a typo costs nothing. */
const lastLaunch = () =>
  [latest(sessionState)?.target, ...latest(recentTargets)].find((target) => target?.kind === 'launch');

export default function LaunchDialog({ onClose }: { onClose(): void }) {
  const id = useId();
  const [form, setForm] = useState(() => formOf(lastLaunch()));
  const [problem, setProblem] = useState<Problem>();
  const change = (changes: Partial<LaunchForm>) => setForm((old) => ({ ...old, ...changes }));

  const start = (run: boolean) => {
    try {
      void act(startSession, { target: targetOf(form), run });
      onClose();
    } catch (error) {
      setProblem(toProblem(error));
    }
  };

  const field = (
    name: Exclude<keyof LaunchForm, 'stopAtEntry'>,
    label: string,
    placeholder: string,
    browse?: 'open' | 'folder',
  ) => (
    <>
      <label htmlFor={id + name}>{label}</label>
      <div className="row">
        <input
          id={id + name}
          className="mono grow"
          placeholder={placeholder}
          value={form[name]}
          onChange={({ target }) => change({ [name]: target.value })}
        />
        {browse && (
          <IconButton
            icon="folder-opened"
            label={`Browse for the ${label.toLowerCase()}`}
            onClick={async () => {
              const path = await act(chooseFile, {
                purpose: browse,
                title: label,
                defaultPath: form[name] || undefined,
              });
              if (path) change({ [name]: path });
            }}
          />
        )}
      </div>
    </>
  );

  return (
    <Dialog title="Launch a program" onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          start(false);
        }}
      >
        <div className="fields">
          {field('program', 'Program', 'Built with nvcc -g -G, or -lineinfo', 'open')}
          {field('args', 'Arguments', 'Quotes group words; nothing is expanded')}
          {field('cwd', 'Folder', 'Where Warplens was started', 'folder')}
          <label htmlFor={`${id}env`}>Environment</label>
          <textarea
            id={`${id}env`}
            className="mono"
            rows={3}
            placeholder="NAME=VALUE, one to a line"
            value={form.env}
            onChange={({ target }) => change({ env: target.value })}
          />
          {field('envFile', 'Env file', 'Optional', 'open')}
          {field('debugger', 'Debugger', 'The first cuda-gdb that works', 'open')}
          <span />
          <label className="row">
            <input
              type="checkbox"
              checked={form.stopAtEntry}
              onChange={({ target }) => change({ stopAtEntry: target.checked })}
            />
            Stop at the start of main
          </label>
        </div>
        {problem && <ProblemView problem={problem} />}
        <div className="buttons">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="button" onClick={() => start(true)}>
            Run now
          </button>
          <button
            type="submit"
            className="primary"
            title="Shows the source, so that you can set breakpoints; F5 then runs it"
          >
            Load
          </button>
        </div>
      </form>
    </Dialog>
  );
}

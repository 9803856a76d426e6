import './open.css';
import { type ReactNode, useId, useState } from 'react';
import { type Problem, toProblem, WarplensError } from '../../../protocol/errors';
import { listFolder } from '../../../protocol/machines';
import { startSession } from '../../../protocol/session';
import { type TargetInput, target as targetSchema } from '../../../protocol/target';
import { chooseFile } from '../../../protocol/window';
import { act } from '../../core/messages';
import { useQuery } from '../../core/query';
import { FormDialog } from '../../widgets/FormDialog';
import { IconButton } from '../../widgets/Icon';
import type { Machine } from './machine';

interface TextFieldProps {
  label: string;
  placeholder: string;
  value: string;
  onChange(value: string): void;
  suggestions?: { value: string; label?: string }[];
  /** After the input. */
  children?: ReactNode;
}

/** One row of a `.fields` grid. */
export function TextField({ label, placeholder, value, onChange, suggestions = [], children }: TextFieldProps) {
  const id = useId();
  return (
    <>
      <label htmlFor={id}>{label}</label>
      <div className="row">
        <input
          id={id}
          list={suggestions.length > 0 ? `${id}list` : undefined}
          className="mono grow"
          placeholder={placeholder}
          value={value}
          onChange={({ target }) => onChange(target.value)}
        />
        <datalist id={`${id}list`}>
          {suggestions.map((suggestion) => (
            <option key={suggestion.value} {...suggestion} />
          ))}
        </datalist>
        {children}
      </div>
    </>
  );
}

/** A path here has a file dialog; one on another machine is completed as it is typed. */
export function PathField({
  machine,
  purpose = 'open',
  ...field
}: TextFieldProps & { machine: Machine; purpose?: 'open' | 'folder' }) {
  const { label, value, onChange, suggestions = [] } = field;
  const { connection, reached } = machine;
  const folder = value.slice(0, value.lastIndexOf('/') + 1);
  const names = useQuery(listFolder, connection && reached ? { connection, folder } : undefined, { delayMs: 100 });
  const browse = async () => {
    const path = await act(chooseFile, { purpose, title: label, defaultPath: value || undefined });
    if (path) onChange(path);
  };
  return (
    <TextField
      {...field}
      suggestions={[...suggestions, ...(names.data ?? []).map((name) => ({ value: folder + name }))]}
    >
      {machine.kind === 'here' && (
        <IconButton icon="folder-opened" label={`Browse for the ${label.toLowerCase()}`} onClick={browse} />
      )}
    </TextField>
  );
}

interface ChoicesProps<Value> {
  label: string;
  choices: { value: Value; label: string; title?: string }[];
  chosen: Value[];
  onChange(chosen: Value[]): void;
}

export function Checkboxes<Value extends string>({ label, choices, chosen, onChange }: ChoicesProps<Value>) {
  return (
    <>
      <span>{label}</span>
      <fieldset className="row checkboxes" aria-label={label}>
        {choices.map(({ value, label: text, title }) => (
          <label key={value} className="row" title={title}>
            <input
              type="checkbox"
              checked={chosen.includes(value)}
              onChange={({ target }) =>
                onChange(target.checked ? [...chosen, value] : chosen.filter((other) => other !== value))
              }
            />
            {text}
          </label>
        ))}
      </fieldset>
    </>
  );
}

interface TargetFormProps {
  title: string;
  /** The main button's text. With `Load`, there is also a button that runs the program at once. */
  action: 'Load' | 'Open' | 'Connect';
  /** Throws if the fields are wrong. */
  target(): TargetInput;
  onClose(): void;
  children: ReactNode;
}

export function TargetForm({ title, action, target, onClose, children }: TargetFormProps) {
  const [problem, setProblem] = useState<Problem>();
  const start = (run: boolean) => {
    try {
      const { data, error } = targetSchema.safeParse(target());
      const [issue] = error?.issues ?? [];
      if (!data) throw new WarplensError('bad-input', `The field for "${String(issue?.path[0])}" ${issue?.message}.`);
      void act(startSession, { target: data, run });
      onClose();
    } catch (error) {
      setProblem(toProblem(error));
    }
  };
  const loads = action === 'Load';
  const buttons = (
    <>
      {loads && (
        <button type="button" onClick={() => start(true)}>
          Run now
        </button>
      )}
      <button
        type="submit"
        className="primary"
        title={loads ? 'Shows the source, so that you can set breakpoints; F5 then runs it' : undefined}
      >
        {action}
      </button>
    </>
  );
  return (
    <FormDialog {...{ title, problem, buttons, onClose }} onSubmit={() => start(false)}>
      {children}
    </FormDialog>
  );
}

export const optional = (text: string) => text.trim() || undefined;

export function required(text: string, what: string): string {
  if (!text.trim()) throw new WarplensError('bad-input', `No ${what} is named.`, 'Fill in that field.');
  return text.trim();
}

import { type KeyboardEvent, type Ref, useState } from 'react';
import { type Dim3, formatDim3 } from '../../../protocol/coordinates';
import { showProblem } from '../../core/messages';

interface CoordinateInputProps {
  label: 'Block' | 'Thread';
  value: Dim3 | undefined;
  size: Dim3 | undefined;
  onChange(value: Dim3): Promise<void>;
  ref?: Ref<HTMLInputElement>;
}

/** Takes "5", "5,3", "5 3 0" or "(5,3,0)". It shows what is typed only while it is typed; otherwise, the confirmed focus. */
export function CoordinateInput({ label, value, size, onChange, ref }: CoordinateInputProps) {
  const [draft, setDraft] = useState<string>();
  const shown = draft ?? value?.join(',') ?? '';

  const submit = async (input: HTMLInputElement) => {
    const parts = shown
      .replace(/[()]/g, '')
      .trim()
      .split(/[\s,]+/);
    const wanted: Dim3 = [Number(parts[0]), Number(parts[1] ?? 0), Number(parts[2] ?? 0)];
    if (parts.length > 3 || !parts.every((part) => /^\d{1,10}$/.test(part))) {
      showProblem({ message: `"${shown}" names no ${label.toLowerCase()}.`, remedy: 'Type x,y,z, such as 5,3,0.' });
    } else if (size && wanted.some((coordinate, axis) => coordinate >= (size[axis] ?? 0))) {
      showProblem({
        message: `${label} ${formatDim3(wanted)} is outside the ${label === 'Block' ? 'grid' : 'block'}, whose size is ${size.join(' × ')}.`,
      });
    } else {
      await onChange(wanted);
    }
    setDraft(undefined);
    requestAnimationFrame(() => document.activeElement === input && input.select());
  };
  const onKeyDown = ({ key, currentTarget }: KeyboardEvent<HTMLInputElement>) => {
    if (key === 'Enter') void submit(currentTarget);
    if (key === 'Escape') setDraft(undefined);
  };
  return (
    <label className="row" title={size && `${label} x,y,z of ${size.join(' × ')}. Type and press Enter.`}>
      <span className="muted">{label}</span>
      <input
        ref={ref}
        className={`mono ${draft === undefined ? '' : 'unconfirmed'}`}
        style={{ width: `calc(${Math.max(7, shown.length)}ch + 16px)` }}
        disabled={!value}
        value={shown}
        onChange={({ target }) => setDraft(target.value)}
        onFocus={({ target }) => target.select()}
        onBlur={() => setDraft(undefined)}
        onKeyDown={onKeyDown}
      />
    </label>
  );
}

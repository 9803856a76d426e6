import { type FocusEvent, type KeyboardEvent, type Ref, useState } from 'react';
import { formatDim3 } from '../../../common/coordinates';
import type { Dim3 } from '../../../protocol/coordinates';
import { WarplensError } from '../../../protocol/errors';
import { showError } from '../../core/messages';

export type Coordinates = Record<'block' | 'thread', Dim3>;
type Unit = keyof Coordinates;

const UNITS: Unit[] = ['block', 'thread'];
const LABELS = { block: 'Block', thread: 'Thread' };

interface CoordinateInputsProps {
  focus: Coordinates | undefined;
  sizes: Coordinates | undefined;
  /** Gets those that were typed. */
  onChange(typed: Partial<Coordinates>): Promise<unknown>;
  /** Of the block's field. */
  ref?: Ref<HTMLInputElement>;
}

/** Takes "5", "5,3", "5 3 0" or "(5,3,0)". */
function parseCoordinate(unit: Unit, text: string, size: Dim3 | undefined): Dim3 {
  const parts = text
    .replace(/[()]/g, '')
    .trim()
    .split(/[\s,]+/);
  if (parts.length > 3 || !parts.every((part) => /^\d{1,10}$/.test(part)))
    throw new WarplensError('bad-input', `"${text}" names no ${unit}.`, 'Type x,y,z, such as 5,3,0.');
  const wanted: Dim3 = [Number(parts[0]), Number(parts[1] ?? 0), Number(parts[2] ?? 0)];
  if (!size || wanted.every((coordinate, axis) => coordinate < (size[axis] ?? 0))) return wanted;
  const whole = unit === 'block' ? 'grid' : 'block';
  const message = `${LABELS[unit]} ${formatDim3(wanted)} is outside the ${whole}, whose size is ${size.join(' × ')}.`;
  throw new WarplensError('bad-input', message);
}

/** The two fields are one form: Enter in either takes both. Once the keyboard leaves them, they show the confirmed focus. */
export function CoordinateInputs({ focus, sizes, onChange, ref }: CoordinateInputsProps) {
  const [drafts, setDrafts] = useState<Partial<Record<Unit, string>>>({});

  const submit = async (input: HTMLInputElement) => {
    const typed: Partial<Coordinates> = {};
    try {
      for (const unit of UNITS)
        if (drafts[unit] !== undefined) typed[unit] = parseCoordinate(unit, drafts[unit], sizes?.[unit]);
      await onChange(typed);
    } catch (error) {
      showError(error);
    }
    // What has been typed in the meantime is for the next Enter.
    setDrafts((now) =>
      Object.fromEntries(UNITS.flatMap((unit) => (now[unit] === drafts[unit] ? [] : [[unit, now[unit]]]))),
    );
    requestAnimationFrame(() => document.activeElement === input && input.select());
  };
  const onKeyDown = ({ key, currentTarget }: KeyboardEvent<HTMLInputElement>) => {
    if (key === 'Enter') void submit(currentTarget);
    if (key === 'Escape') setDrafts({});
  };
  const onBlur = ({ relatedTarget }: FocusEvent) => {
    if (!relatedTarget?.matches('.focus-bar input')) setDrafts({});
  };

  return UNITS.map((unit) => {
    const shown = drafts[unit] ?? focus?.[unit].join(',') ?? '';
    const title = sizes && `${LABELS[unit]} x,y,z of ${sizes[unit].join(' × ')}. Type and press Enter.`;
    return (
      <label key={unit} className="row" title={title}>
        <span className="muted">{LABELS[unit]}</span>
        <input
          ref={unit === 'block' ? ref : undefined}
          className={`mono ${drafts[unit] === undefined ? '' : 'unconfirmed'}`}
          style={{ width: `calc(${Math.max(7, shown.length)}ch + 16px)` }}
          disabled={!focus}
          value={shown}
          onChange={({ target }) => setDrafts({ ...drafts, [unit]: target.value })}
          onFocus={({ target }) => target.select()}
          onBlur={onBlur}
          onKeyDown={onKeyDown}
        />
      </label>
    );
  });
}

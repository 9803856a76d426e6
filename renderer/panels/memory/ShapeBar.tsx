import { addressSpace } from '../../../protocol/coordinates';
import { dtype } from '../../../protocol/dtypes';
import type { TensorInfo, ViewSpec } from '../../../protocol/memory';
import { Field, Pick } from './Field';

interface ShapeProps {
  view: ViewSpec;
  info: TensorInfo | undefined;
  onChange(changes: ViewSpec): void;
}

export const TypeAndShape = ({ view, info, onChange }: ShapeProps) => (
  <>
    <Pick
      label="Element type"
      automatic={info?.ownDtype ?? (info && !view.dtype ? 'bytes' : 'type')}
      choices={dtype.options}
      value={view.dtype}
      onPick={(picked) => onChange({ dtype: picked })}
    />
    <Field
      label="Shape"
      title="Shape: up to four sizes or expressions, such as image.height, image.width"
      className="grow"
      placeholder={info && !info.guessed ? info.fullShape.join(', ') : 'rows, columns'}
      value={view.shape}
      onCommit={(shape) => onChange({ shape })}
    />
  </>
);

const FIELDS = [
  ['slice', 'Slice', '0, :, 2:8'],
  ['pitch', 'Pitch', 'bytes'],
  ['strides', 'Strides', 'elements'],
] as const;

export const hasLayoutOptions = (view: ViewSpec) =>
  Boolean(view.space || view.order || FIELDS.some(([key]) => view[key]));

export const LayoutBar = ({ view, onChange }: Omit<ShapeProps, 'info'>) => (
  <div className="panel-bar">
    {FIELDS.map(([key, label, placeholder]) => (
      <span key={key} className="row tensor-option">
        <span className="muted">{label}</span>
        <Field
          {...{ label, placeholder }}
          className="grow"
          value={view[key]}
          onCommit={(text) => onChange({ [key]: text })}
        />
      </span>
    ))}
    <label className="row">
      <input
        type="checkbox"
        checked={view.order === 'column'}
        onChange={({ target }) => onChange({ order: target.checked ? 'column' : undefined })}
      />
      Column-major
    </label>
    <Pick
      label="Address space"
      automatic="any space"
      choices={addressSpace.options}
      value={view.space}
      onPick={(space) => onChange({ space })}
    />
  </div>
);

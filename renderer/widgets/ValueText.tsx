import type { Value } from '../../protocol/values';
import { Icon } from './Icon';
import { WholeNumbers } from './WholeNumbers';

/** A value, or what stands in its place. Only an available value looks like one. */
export function ValueText({ value, changed }: { value: Value; changed?: boolean }) {
  if (value.state === 'available') {
    return (
      <span
        className={`value ellipsis ${changed ? 'changed' : ''}`}
        title={changed ? `${value.text} (changed)` : value.text}
      >
        <WholeNumbers>{value.text}</WholeNumbers>
      </span>
    );
  }
  if (value.state === 'unreliable') {
    return (
      <span className="value unreliable ellipsis" title={value.reason}>
        <Icon name="warning" />{' '}
        <s>
          <WholeNumbers>{value.text}</WholeNumbers>
        </s>{' '}
        unreliable
      </span>
    );
  }
  return (
    <span className={`value missing ellipsis ${value.state}`} title={value.reason}>
      {value.state === 'optimized-out' ? 'optimized out' : value.reason}
    </span>
  );
}

import { showMemory, showTensor } from '../../core/intents';
import type { Slots } from '../../core/slots';
import { IconButton } from '../../widgets/Icon';

/** Structs that are arrays at heart, and integers that hold an address. */
const HOLDS_DATA = /^(const )?(std::(vector|array)<(?!bool)|(CUdeviceptr|uintptr_t)\b)/;

export default function RowButtons({ expression, type, kind }: Slots['variableRow']) {
  if (kind !== 'pointer' && kind !== 'array' && !HOLDS_DATA.test(type)) return null;
  return (
    <>
      <IconButton
        icon="file-binary"
        className="on-hover"
        label={`View the bytes of ${expression}`}
        onClick={() => showMemory({ expression })}
      />
      <IconButton
        icon="table"
        className="muted"
        label={`View ${expression} as a tensor`}
        onClick={() => showTensor({ expression })}
      />
    </>
  );
}

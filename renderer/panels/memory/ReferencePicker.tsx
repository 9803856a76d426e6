import { useState } from 'react';
import { baseName } from '../../../common/paths';
import { type Comparison, listReferences } from '../../../protocol/memory';
import { compareWithFile, useIntent } from '../../core/intents';
import { act } from '../../core/messages';
import { type Choice, QuickPick } from '../../widgets/QuickPick';

interface PickerProps {
  comparison: Comparison | undefined;
  onCompare(comparison: Comparison | undefined): void;
}

/** Starts a comparison with a file, and asks which array if it holds several. */
export function ReferencePicker({ comparison, onCompare }: PickerProps) {
  const [question, setQuestion] = useState<{ title: string; choices: Choice[] }>();
  useIntent(compareWithFile, async ({ path }) => {
    // The last verdict must not stay on view if this file turns out to be unusable.
    onCompare(undefined);
    const listed = await act(listReferences, { path });
    if (!listed) return;
    const { version, arrays } = listed;
    const compare = (array?: string) => onCompare({ ...comparison, source: { kind: 'file', path, array, version } });
    if (arrays.length < 2) return compare();
    setQuestion({
      title: `Choose an array of ${baseName(path)}`,
      choices: arrays.map(({ name, detail }) => ({ id: name, label: name, detail, run: () => compare(name) })),
    });
  });
  return question && <QuickPick {...question} onClose={() => setQuestion(undefined)} />;
}

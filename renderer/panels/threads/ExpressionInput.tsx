import { type Ref, useState } from 'react';

interface ExpressionInputProps {
  label: string;
  /** The expression that has been asked. */
  value: string;
  /** On Enter, and with the empty text on Escape or when the box is cleared. */
  onAsk(expression: string): void;
  ref?: Ref<HTMLInputElement>;
  firstFocus?: boolean;
}

export function ExpressionInput({ label, value, onAsk, ref, firstFocus }: ExpressionInputProps) {
  const [draft, setDraft] = useState({ of: value, text: value });
  const text = draft.of === value ? draft.text : value;
  const ask = (expression: string) => {
    setDraft({ of: expression, text: expression });
    onAsk(expression);
  };
  return (
    <input
      ref={ref}
      type="search"
      className={`thread-expression mono ${text.trim() === value ? '' : 'unasked'}`}
      aria-label={label}
      placeholder={`${label}…`}
      spellCheck={false}
      maxLength={2000}
      data-first-focus={firstFocus}
      value={text}
      onChange={({ target }) => (target.value === '' ? ask('') : setDraft({ of: value, text: target.value }))}
      onKeyDown={({ key }) => key === 'Enter' && ask(text.trim())}
    />
  );
}

import { type Ref, useEffect, useRef, useState } from 'react';
import { useSession } from '../../core/session';

/** A pause in typing that is long enough to answer. */
const TYPING_PAUSE_MS = 180;

export interface Question {
  /** What is in the box. */
  text: string;
  /** Empty unless it has been asked in this session. */
  expression: string;
  /** Changes each time that it is asked. */
  revision: number;
  /** It was asked without Enter, so it may be half typed. */
  unconfirmed: boolean;
  edit(text: string): void;
  ask(text: string, unconfirmed?: boolean): void;
}

/** An expression that the user types. In another session it stays in its box, but is not asked. */
export function useQuestion(): Question {
  const session = useSession()?.id;
  const [text, edit] = useState('');
  const [asked, setAsked] = useState({ expression: '', revision: 0, unconfirmed: false, session });
  const ask = (typed: string, unconfirmed = false) => {
    edit(typed);
    setAsked(({ revision }) => ({ expression: typed.trim(), revision: revision + 1, unconfirmed, session }));
  };
  return { ...asked, expression: asked.session === session ? asked.expression : '', text, edit, ask };
}

interface ExpressionInputProps {
  label: string;
  question: Question;
  /** Otherwise it asks on Enter. */
  asTyped?: boolean;
  ref?: Ref<HTMLInputElement>;
  firstFocus?: boolean;
}

export function ExpressionInput({ label, question, asTyped, ref, firstFocus }: ExpressionInputProps) {
  const { text, expression, edit, ask } = question;
  const timer = useRef<number>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  const onChange = (typed: string) => {
    clearTimeout(timer.current);
    if (typed === '') return ask('');
    edit(typed);
    if (asTyped && typed.trim() !== expression) timer.current = window.setTimeout(ask, TYPING_PAUSE_MS, typed, true);
  };
  const onEnter = () => {
    clearTimeout(timer.current);
    ask(text);
  };
  return (
    <input
      ref={ref}
      type="search"
      className={`thread-expression mono ${text.trim() === expression ? '' : 'unasked'}`}
      aria-label={label}
      placeholder={`${label}…`}
      spellCheck={false}
      maxLength={2000}
      data-first-focus={firstFocus}
      value={text}
      onChange={({ target }) => onChange(target.value)}
      onKeyDown={({ key }) => key === 'Enter' && onEnter()}
    />
  );
}

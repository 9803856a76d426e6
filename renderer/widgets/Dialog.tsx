import { type ReactNode, useLayoutEffect, useRef } from 'react';

interface DialogProps {
  title: string;
  /** A picker has no heading and stands at the top of the window. */
  variant?: 'form' | 'picker';
  onClose(): void;
  children: ReactNode;
}

/** Modal while it is mounted. Escape closes it, and the keyboard goes back to where it was. */
export function Dialog({ title, variant = 'form', onClose, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      aria-label={title}
      className={`popup dialog-${variant}`}
      closedby={variant === 'picker' ? 'any' : 'closerequest'}
      onCancel={onClose}
    >
      {variant === 'form' && <h2>{title}</h2>}
      {children}
    </dialog>
  );
}

import { type ReactNode, useLayoutEffect, useRef } from 'react';
import { createPortal } from 'react-dom';
import { create } from 'zustand';

/** The topmost last. */
const useOpenDialogs = create<{ dialogs: HTMLDialogElement[] }>(() => ({ dialogs: [] }));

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
    if (!dialog) return;
    dialog.showModal();
    useOpenDialogs.setState(({ dialogs }) => ({ dialogs: [...dialogs, dialog] }));
    return () => {
      dialog.close();
      useOpenDialogs.setState(({ dialogs }) => ({ dialogs: dialogs.filter((other) => other !== dialog) }));
    };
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

/** A modal dialog covers all that is outside it and makes it inert, so menus and messages move inside the topmost. */
export function AboveDialogs({ children }: { children: ReactNode }) {
  const topmost = useOpenDialogs(({ dialogs }) => dialogs.at(-1));
  return topmost ? createPortal(children, topmost) : children;
}

import type { ReactNode } from 'react';
import type { Problem } from '../../protocol/errors';
import { Dialog } from './Dialog';
import { ProblemView } from './Status';

interface FormDialogProps {
  title: string;
  className?: string;
  /** Why the last attempt was refused. */
  problem?: Problem;
  /** Those after Cancel. */
  buttons: ReactNode;
  onSubmit(): void;
  onClose(): void;
  children: ReactNode;
}

export const FormDialog = ({ title, className, problem, buttons, onSubmit, onClose, children }: FormDialogProps) => (
  <Dialog title={title} onClose={onClose}>
    <form
      className={className}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
      {problem && <ProblemView problem={problem} />}
      <div className="buttons">
        <button type="button" onClick={onClose}>
          Cancel
        </button>
        {buttons}
      </div>
    </form>
  </Dialog>
);

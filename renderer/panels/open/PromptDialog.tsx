import './open.css';
import { useState } from 'react';
import { answerPrompt, type Prompt } from '../../../protocol/machines';
import { act } from '../../core/messages';
import { FormDialog } from '../../widgets/FormDialog';

/** A question from ssh. */
export default function PromptDialog({ prompt: { id, kind, machine, text } }: { prompt: Prompt }) {
  const [secret, setSecret] = useState('');
  const reply = (answer?: string) => void act(answerPrompt, { id, answer });
  const buttons = kind !== 'notice' && (
    <button type="submit" className="primary">
      {kind === 'confirm' ? 'Yes' : 'Continue'}
    </button>
  );
  return (
    <FormDialog
      title={`Connecting to ${machine}`}
      buttons={buttons}
      onSubmit={() => reply(kind === 'confirm' ? 'yes' : secret)}
      onClose={() => reply()}
    >
      <pre className="quoted">{text}</pre>
      {kind === 'secret' && (
        <input
          type="password"
          className="secret"
          aria-label="Answer"
          maxLength={1000}
          value={secret}
          onChange={({ target }) => setSecret(target.value)}
        />
      )}
    </FormDialog>
  );
}

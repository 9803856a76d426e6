import './open.css';
import { useState } from 'react';
import { answerPrompt, type Prompt } from '../../../protocol/machines';
import { act } from '../../core/messages';
import { Dialog } from '../../widgets/Dialog';

/** A question from ssh. */
export default function PromptDialog({ prompt: { id, kind, machine, text } }: { prompt: Prompt }) {
  const [secret, setSecret] = useState('');
  const reply = (answer?: string) => void act(answerPrompt, { id, answer });
  return (
    <Dialog title={`Connecting to ${machine}`} onClose={() => reply()}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          reply(kind === 'confirm' ? 'yes' : secret);
        }}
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
        <div className="buttons">
          <button type="button" onClick={() => reply()}>
            Cancel
          </button>
          {kind !== 'notice' && (
            <button type="submit" className="primary">
              {kind === 'confirm' ? 'Yes' : 'Continue'}
            </button>
          )}
        </div>
      </form>
    </Dialog>
  );
}

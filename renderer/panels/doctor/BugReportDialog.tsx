import './doctor.css';
import { useEffect, useState } from 'react';
import { draftBugReport, MAX_BUG_REPORT_CHARS, saveBugReport } from '../../../protocol/doctor';
import { type Problem, toProblem } from '../../../protocol/errors';
import { chooseFile } from '../../../protocol/window';
import { call } from '../../core/bridge';
import { showInfo } from '../../core/messages';
import { Dialog } from '../../widgets/Dialog';
import { ProblemView, Progress } from '../../widgets/Status';
import { closeDialog } from './open-dialog';

export default function BugReportDialog() {
  const [text, setText] = useState<string>();
  const [problem, setProblem] = useState<Problem>();
  useEffect(() => {
    const request = new AbortController();
    call(draftBugReport, undefined, { signal: request.signal }).then(
      setText,
      (error) => request.signal.aborted || setProblem(toProblem(error)),
    );
    return () => request.abort();
  }, []);
  const save = async () => {
    const defaultPath = 'warplens-bug-report.txt';
    const path = await call(chooseFile, { purpose: 'save', title: 'Save the bug report', defaultPath });
    if (!path || text === undefined) return;
    await call(saveBugReport, { path, text });
    closeDialog();
    showInfo(`Saved ${path}`);
  };
  return (
    <Dialog title="Bug report" onClose={closeDialog}>
      <div className="doctor">
        <p>
          This is all that the file will hold; nothing is sent anywhere. The values of environment variables are left
          out, but paths and your program's values are not. Delete what you do not want to share.
        </p>
        {problem && <ProblemView problem={problem} />}
        {text === undefined ? (
          !problem && <Progress label="Collecting versions" />
        ) : (
          <textarea
            aria-label="Text of the bug report"
            className="mono"
            wrap="off"
            spellCheck={false}
            maxLength={MAX_BUG_REPORT_CHARS}
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
        )}
      </div>
      <div className="buttons">
        <button type="button" onClick={closeDialog}>
          Cancel
        </button>
        <button
          type="button"
          className="primary"
          disabled={text === undefined}
          onClick={() => save().catch((error) => setProblem(toProblem(error)))}
        >
          Save…
        </button>
      </div>
    </Dialog>
  );
}

import type { ProcessState } from '../../protocol/job';

interface Look {
  colour: `--${string}`;
  /** In a box of 10 by 10, so that the shape tells the state without its colour. */
  shape: string;
}

/** The gravest first. */
export const STATE_LOOKS: Record<ProcessState, Look> = {
  failed: { colour: '--error', shape: 'M0 2l2-2 3 3 3-3 2 2-3 3 3 3-2 2-3-3-3 3-2-2 3-3z' },
  stuck: { colour: '--warning', shape: 'M5 0l5 10H0z' },
  killed: { colour: '--special', shape: 'M5 0l5 5-5 5-5-5z' },
  unknown: { colour: '--text', shape: 'M0 4h10v2H0z' },
  waiting: { colour: '--accent', shape: 'M2 1h2v8H2zM6 1h2v8H6z' },
  followed: { colour: '--muted', shape: 'M4 0h2v5h3l-4 5-4-5h3z' },
  running: { colour: '--accent', shape: 'M1.5 5a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z' },
  finished: { colour: '--ok', shape: 'M0 6l1.5-1.5 2 2 5-5L10 3 3.5 9.5z' },
};

/** For the eye alone: the text or the label beside it must name the state. */
export const StateSign = ({ state }: { state: ProcessState }) => (
  <svg aria-hidden="true" className="state-sign" viewBox="0 0 10 10" fill={`var(${STATE_LOOKS[state].colour})`}>
    <path d={STATE_LOOKS[state].shape} />
  </svg>
);

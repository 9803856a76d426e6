import './whole-numbers.css';
import { NUMBER } from '../../common/shorten';

/** More than any line has room for. */
const MAX_PARTS = 400;

/** Text for an element of class `ellipsis`, which then hides a number whole where it would have cut it. */
export function WholeNumbers({ children }: { children: string }) {
  const parts = children.split(NUMBER);
  return (
    <span className="whole-numbers">
      {parts.slice(0, MAX_PARTS).map((part, at) =>
        // biome-ignore lint/suspicious/noArrayIndexKey: the parts of one text
        at % 2 === 0 ? part : <span key={at}>{part}</span>,
      )}
      {parts.slice(MAX_PARTS).join('')}
    </span>
  );
}

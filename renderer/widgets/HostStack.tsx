import './host-stack.css';
import { useState } from 'react';
import { plural } from '../../common/counts';
import { baseName } from '../../common/paths';
import type { FindingLaunch, HostSite, StackLine } from '../../protocol/findings';
import { Icon } from './Icon';
import { SourceLink } from './Links';
import { Name } from './Name';

export interface TitledStack {
  title: string;
  stack: StackLine[];
}

/** Every place on the host that led to a kernel. */
export function stacksOf(launch: FindingLaunch): TitledStack[] {
  const { alternatives, capture } = launch;
  const verb = launch.graph ? 'replayed' : 'launched';
  const titled = (title: string, site: HostSite | undefined) => (site ? [{ title, stack: site.stack }] : []);
  return [
    ...(alternatives
      ? alternatives.flatMap((site, at) => titled(`${at === 0 ? 'Perhaps' : 'Or'} ${verb} from`, site))
      : titled(
          launch.graph ? 'Replayed from' : launch.autograd?.forward ? 'Backward pass of' : 'Launched from',
          launch,
        )),
    ...titled('Captured from', capture),
  ].filter(({ stack }) => stack.length > 0);
}

export const lineOf = ({ file, line }: StackLine) => (file && line ? { file, line } : undefined);

/** Folded, a stack is the user's own frames. One that has none keeps its innermost. */
export function folded(stack: StackLine[]): StackLine[] {
  const own = stack.filter(({ user }) => user);
  return own.length > 0 ? own : stack.slice(0, 1);
}

export function StackLineCells({ frame }: { frame: StackLine }) {
  const location = lineOf(frame);
  return (
    <>
      <Name name={frame.function ?? frame.module ?? '?'} className={`grow ${frame.user ? '' : 'muted'}`} />
      {location ? (
        <SourceLink location={location} />
      ) : (
        frame.function && <span className="muted ellipsis">{baseName(frame.module ?? '').replace(/\+0x\w+$/, '')}</span>
      )}
    </>
  );
}

/** A recorded stack, outside a list. */
export function HostStack({ stack }: { stack: StackLine[] }) {
  const [open, setOpen] = useState(false);
  const hidden = stack.length - folded(stack).length;
  return (
    <div className="host-stack">
      {(open ? stack : folded(stack)).map((frame, level) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a frame is known by its level
        <div key={level} className="row">
          <StackLineCells frame={frame} />
        </div>
      ))}
      {hidden > 0 && (
        <button type="button" className="link muted" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name={open ? 'chevron-down' : 'chevron-right'} />
          {plural(hidden, 'library frame')}
        </button>
      )}
    </div>
  );
}

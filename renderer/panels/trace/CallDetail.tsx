import { formatDim3 } from '../../../common/coordinates';
import { formatCount, plural } from '../../../common/counts';
import { tensorName } from '../../../common/tensor-text';
import { formatDuration } from '../../../common/trace-text';
import { type Argument, type Call, type Pointer, type TraceSummary, traceCall } from '../../../protocol/trace';
import { showMemory, showTensor } from '../../core/intents';
import { useQuery } from '../../core/query';
import { useSession } from '../../core/session';
import { IconButton } from '../../widgets/Icon';
import { Link, SourceLink } from '../../widgets/Links';
import { Name } from '../../widgets/Name';
import { Place, TONES } from './parts';
import { pickCall, revealCall, type View } from './state';

const STATUS_NOTES: Record<string, string> = {
  captured: 'Captured into a graph: it runs when the graph is launched.',
  suspect: 'Nothing had waited for this launch when a kernel’s fault was reported.',
};

function PointerLine({ pointer, type, readable }: { pointer: Pointer; type: string | undefined; readable: boolean }) {
  const { allocation, tensor, address } = pointer;
  const { offset } = tensor ?? pointer;
  const element = /^([\w ]+?)(?: const| volatile)*\*( const| volatile| restrict)*$/.exec(type ?? '')?.[1];
  const expression = element && element !== 'void' ? `(${element} *)${address}` : address;
  return (
    <div>
      → {offset > 0 && `${plural(offset, 'byte')} into `}
      {tensor && `the ${tensorName(tensor)}`}
      {tensor?.location && (
        <>
          {' made at '}
          <SourceLink location={tensor.location} />
        </>
      )}
      {tensor && ', in '}
      <Link title="Show the call that allocated it" onClick={() => revealCall(allocation.call, 'calls')}>
        allocation {allocation.number}
      </Link>
      {!tensor && (
        <>
          , {plural(allocation.bytes, 'byte')} from <Place of={allocation} />
        </>
      )}{' '}
      {readable && allocation.state === 'live' && (
        <span className="trace-open">
          <IconButton
            icon="table"
            label="Open as a tensor"
            onClick={() => showTensor({ expression, space: 'global' })}
          />
          <IconButton
            icon="file-binary"
            label="Open in Memory"
            onClick={() => showMemory({ expression: address, space: 'global' })}
          />
        </span>
      )}
    </div>
  );
}

function ArgumentRow({ argument, position, readable }: { argument: Argument; position: number; readable: boolean }) {
  const { name, type, value, hex, pointers = [] } = argument;
  return (
    <>
      <dt>{name ?? <Name name={type ?? `argument ${position}`} />}</dt>
      <dd>
        {value && <span className="value">{value} </span>}
        {hex && <span className={`mono trace-hex ${value ? 'muted' : ''}`}>{hex}</span>}
        {pointers.map((pointer) => (
          <PointerLine key={pointer.at} pointer={pointer} type={type} readable={readable} />
        ))}
      </dd>
    </>
  );
}

function factsOf({ launch, startNs, hostNs, thread }: Call): [string, string | false | undefined][] {
  const { grid, block, dynamicSharedBytes, staticSharedBytes, stream, device, gpuNs } = launch ?? {};
  const took = hostNs === undefined ? '' : `, for ${formatDuration(hostNs)}`;
  return [
    ['Shape', grid && block && `grid ${formatDim3(grid)}, block ${formatDim3(block)}`],
    [
      'Shared bytes',
      dynamicSharedBytes !== undefined &&
        `${formatCount(dynamicSharedBytes)} dynamic${staticSharedBytes === undefined ? '' : `, ${formatCount(staticSharedBytes)} static`}`,
    ],
    ['Stream', stream],
    ['Device', device?.toString()],
    ['GPU time', gpuNs !== undefined && formatDuration(gpuNs)],
    ['Host time', `at ${formatDuration(startNs)}${took}`],
    ['Host thread', thread?.toString()],
  ];
}

/** All that is known of one call. */
export function CallDetail({ trace, call: id, from }: { trace: TraceSummary; call: number; from: View }) {
  const call = useQuery(traceCall, { trace: trace.id, call: id }, { revision: trace.revision }).data;
  const readable = useSession()?.status === 'stopped' && trace.live;
  const { launch } = call ?? {};
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <section className="trace-detail" aria-label="Details of the call" tabIndex={0}>
      <div className="row">
        <strong>{launch?.number === undefined ? '' : `Launch ${launch.number}`}</strong>
        <Name name={launch?.kernel ?? call?.name ?? ''} className="grow" />
        {call && <Place of={call} />}
        {from === 'timeline' ? (
          <IconButton
            icon="list-flat"
            label="Show in the table"
            onClick={() => revealCall(id, launch ? 'launches' : 'calls')}
          />
        ) : (
          <IconButton icon="graph" label="Show on the timeline" onClick={() => revealCall(id, 'timeline')} />
        )}
        <IconButton icon="close" label="Close the details" onClick={() => pickCall(undefined)} />
      </div>
      {call?.explanation && (
        <p>
          <span className={TONES[call.verdict]}>
            {call.name} returned {call.result}, {call.resultName}: {call.explanation}.
          </span>{' '}
          {call.verdict === 'handled'
            ? 'Libraries and the runtime provoke such failures, and deal with them.'
            : call.advice}
          {call.driverSays && call.driverSays !== call.explanation && (
            <span className="muted"> The driver says: {call.driverSays}</span>
          )}
        </p>
      )}
      {call?.verdict === 'pending' && <p className="muted">The call has not returned.</p>}
      {launch && STATUS_NOTES[launch.status] && <p className="muted">{STATUS_NOTES[launch.status]}</p>}
      {call && (
        <dl>
          {call.arguments.map((argument, position) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: an argument is known by its position
            <ArgumentRow key={position} argument={argument} position={position} readable={readable} />
          ))}
          {factsOf(call).map(([name, text]) => text && [<dt key={name}>{name}</dt>, <dd key={`${name}=`}>{text}</dd>])}
        </dl>
      )}
      {call && call.stack.length > 0 && (
        <details>
          <summary>Call stack</summary>
          {call.stack.map((frame, level) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: a frame is known by its level
            <div key={level} className="row">
              <Name name={frame.function ?? frame.module} className="grow" />
              {frame.location && <SourceLink location={frame.location} />}
            </div>
          ))}
        </details>
      )}
    </section>
  );
}

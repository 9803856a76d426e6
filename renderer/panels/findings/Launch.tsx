import { formatCount } from '../../../common/counts';
import type { FindingLaunch } from '../../../protocol/findings';
import { Arguments } from '../../widgets/Arguments';
import { HostStack, stacksOf } from '../../widgets/HostStack';
import { Link, SourceLink } from '../../widgets/Links';

/** The rows of a finding's card that tell how its kernel was launched. `show` brings up the call among the launches. */
export function LaunchFacts({ launch, show }: { launch: FindingLaunch; show?(call: number): void }) {
  const { call, number, node, candidates, autograd, compiled } = launch;
  const name = number === undefined ? 'Its call' : `Launch ${number}`;
  return (
    <>
      <dt>Launch</dt>
      <dd>
        {candidates ? (
          `One of ${formatCount(candidates)} launches that were under way. Only what they share is shown.`
        ) : call !== undefined && show ? (
          <Link title="Show it in Launches" onClick={() => show(call)}>
            {name}
          </Link>
        ) : (
          name
        )}
        {node !== undefined && `, node ${node} of its graph`}
        {autograd && (
          <div>
            Part of the backward pass
            {autograd.backward && (
              <>
                {' '}
                begun at <SourceLink location={autograd.backward} />
              </>
            )}
          </div>
        )}
        <Arguments of={launch.arguments} call={call} />
      </dd>
      {compiled && (
        <>
          <dt>Compiled</dt>
          <dd className="finding-chain">
            <span>
              into <SourceLink location={compiled.generated} />
            </span>
            {compiled.operations.map(({ name, location }, at) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: a kernel may hold one operation twice
              <span key={at}>
                <code>{name}</code> {location && <SourceLink location={location} />}
              </span>
            ))}
          </dd>
        </>
      )}
      {stacksOf(launch).map(({ title, stack }, at) => [
        // biome-ignore lint/suspicious/noArrayIndexKey: two stacks may have one title
        <dt key={at}>{title}</dt>,
        // biome-ignore lint/suspicious/noArrayIndexKey: likewise
        <dd key={`${at}=`}>
          <HostStack stack={stack} />
        </dd>,
      ])}
    </>
  );
}

import { type Dim3, formatDim3, formatLocation } from '../../../../protocol/coordinates';
import type { Finding } from '../../../../protocol/findings';
import { foldName } from '../../../../protocol/names';
import { formatCount } from '../../../../protocol/thread-ranges';
import { type Allocation, type Call, counted } from '../../../../protocol/trace';
import { describeAllocation, showsLeaks } from './arguments';
import { describeCall } from './describe';
import { suspectLaunches } from './suspects';
import type { Trace } from './trace';
import { KERNEL_FAULTS, realFailures } from './verdicts';

const MAX_FAILURES = 2000;
const MAX_LEAK_SITES = 10;
/** Out of memory, no device, no peer access, already enabled or registered: a program that ends well has coped. */
const OFTEN_EXPECTED = [2, 35, 100, 217, 704, 712];

const extent = (size: Dim3) => (size[1] === 1 && size[2] === 1 ? String(size[0]) : formatDim3(size));
const where = ({ location, module }: Call | Allocation) =>
  location ? ` at ${formatLocation(location)}` : module ? ` in ${module}` : '';
const sentence = (clause = '') => `${clause.charAt(0).toUpperCase()}${clause.slice(1).replace(/\.$/, '')}.`;

function faultFinding(trace: Trace, call: Call, kind: Finding['kind']): Finding {
  const suspects = suspectLaunches(trace).map((id) => describeCall(trace, id));
  const kernels = new Set(suspects.map(({ launch }) => launch?.kernel));
  return {
    kind,
    summary: sentence(call.explanation?.replace('this call', `${call.name}${where(call)}`)),
    advice: call.advice ?? '',
    evidence: [
      `${call.name} was the first call to return ${call.resultName}; later failures only repeat it.`,
      ...suspects
        .slice(0, 5)
        .map((one) => `Nothing had waited for ${foldName(one.launch?.kernel ?? '')}, launched${where(one)}.`),
    ],
    kernel: kernels.size === 1 ? suspects[0]?.launch?.kernel : undefined,
  };
}

function failureFinding(trace: Trace, call: Call): Finding {
  const { launch, name, result = 0, resultName = '', explanation, driverSays } = call;
  const shape = launch?.grid && launch.block ? `<<<${extent(launch.grid)}, ${extent(launch.block)}>>>` : '';
  // Under the debugger the runtime's own account tells whether the program fetched the error, and so leads.
  const coped =
    trace.notes.origin === 'debugged' || (OFTEN_EXPECTED.includes(result) && trace.notes.exit?.exitCode === 0);
  return {
    kind: launch ? 'failed-launch' : 'api-error',
    summary: launch
      ? `${foldName(launch.kernel)}${shape}${where(call)} never ran: ${explanation?.replace(/\.$/, '')}.`
      : `${name}${where(call)} returned ${resultName}: ${explanation?.replace(/\.$/, '')}.`,
    advice: call.advice ?? '',
    evidence: [
      launch
        ? `${name} returned ${resultName} (${result})${launch.number === undefined ? '' : ` for launch ${launch.number}`}.`
        : `The log of driver calls shows that ${explanation?.replace(/\.$/, '')}.`,
      ...(driverSays && driverSays !== explanation ? [`The driver says "${driverSays}".`] : []),
    ],
    ...(coped && !launch && { note: true }),
    kernel: launch?.kernel,
    location: call.location,
    api: { call: name, code: result, name: resultName },
  };
}

export const leaksOf = (trace: Trace): Allocation[] =>
  showsLeaks(trace) ? [...trace.allocations.live.values()].map((live) => describeAllocation(trace, live)) : [];

/** A note: many correct programs leave their buffers to the driver, and frameworks keep theirs on purpose. */
function leakFindings(trace: Trace): Finding[] {
  const leaks = leaksOf(trace);
  const sites = new Map<string, { first: Allocation; count: number; bytes: number }>();
  for (const leak of leaks) {
    const site = sites.get(where(leak)) ?? { first: leak, count: 0, bytes: 0 };
    sites.set(where(leak), { first: site.first, count: site.count + 1, bytes: site.bytes + leak.bytes });
  }
  const largest = [...sites.values()].sort((a, b) => b.bytes - a.bytes).slice(0, MAX_LEAK_SITES);
  if (leaks.length === 0) return [];
  return [
    {
      kind: 'leak',
      note: true,
      summary: `${counted(leaks.length, 'allocation')} of ${counted(trace.allocations.liveBytes, 'byte')} in all ${leaks.length === 1 ? 'was' : 'were'} never freed.`,
      advice: 'The driver takes them back at exit. Free them if this code is to run many times in one process.',
      evidence: largest.map(
        ({ first, count, bytes }) =>
          `${counted(bytes, 'byte')}${count > 1 ? ` in ${formatCount(count)} allocations` : ''}${where(first)}.`,
      ),
      location: largest[0]?.first.location,
      count: leaks.length > 1 ? leaks.length : undefined,
    },
  ];
}

/** What went wrong in a traced run, the first cause first. Under the debugger a kernel's fault has a better account. */
export function diagnoseTrace(trace: Trace): Finding[] {
  const findings = new Map<string, Finding>();
  for (const id of realFailures(trace, MAX_FAILURES)) {
    const key = [trace.site, trace.functionId, trace.result, trace.launchKernel].map((column) => column.at(id)).join();
    const fault = KERNEL_FAULTS[trace.result.at(id)];
    const known = findings.get(key);
    if (known) known.count = (known.count ?? 1) + 1;
    else if (!fault) findings.set(key, failureFinding(trace, describeCall(trace, id)));
    else if (trace.notes.origin !== 'debugged')
      findings.set(key, faultFinding(trace, describeCall(trace, id), fault[0]));
  }
  return [...findings.values(), ...leakFindings(trace)];
}

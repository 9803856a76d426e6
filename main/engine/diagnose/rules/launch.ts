import { formatLocation, isUserSource } from '../../../../common/paths';
import type { Finding, FindingLaunch } from '../../../../protocol/findings';
import type { LaunchEvidence } from '../evidence/launch';
import { at } from './wording';

const lowered = (sentence: string) => sentence.replace(/^[A-Z](?=[a-z ])/, (letter) => letter.toLowerCase());

function graphClause({ location, capture }: FindingLaunch): string {
  const captured = capture?.location && `captured${at(capture.location)}`;
  return `the graph ${[location && `replayed${at(location)}`, captured].filter(Boolean).join(' and ')}`;
}

/** The user's line comes first where the kernel is not theirs. A C++ kernel's own line says enough. */
function summaryOf({ summary, location: inKernel }: Finding, { launch, byPackage }: LaunchEvidence): string {
  const { location, graph, capture, autograd } = launch;
  const told = summary.replace(/\.$/, '');
  if (!location && !capture?.location) return summary;
  const isOwn = isUserSource(inKernel?.file) && (!byPackage || inKernel.file.endsWith('.py'));
  if (graph) return isOwn ? `${told}, in ${graphClause(launch)}.` : `In ${graphClause(launch)}, ${lowered(summary)}`;
  if (!location) return summary;
  if (autograd) {
    const { forward } = autograd;
    const isForward = forward?.file === location.file && forward.line === location.line;
    const pass = `the backward pass ${isForward ? 'of' : 'at'} ${formatLocation(location)}`;
    return isOwn ? `${told}, in ${pass}.` : `In ${pass}, ${lowered(summary)}`;
  }
  if (!isOwn) return `In a kernel that ${formatLocation(location)} launched, ${lowered(summary)}`;
  return launch.stack.some(({ python }) => python) ? `${told}, launched${at(location)}.` : summary;
}

/** A finding about a kernel, with the launch behind it. */
export const withLaunch = (finding: Finding, evidence: LaunchEvidence | undefined): Finding =>
  evidence ? { ...finding, summary: summaryOf(finding, evidence), launch: evidence.launch } : finding;

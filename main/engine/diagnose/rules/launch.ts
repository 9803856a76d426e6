import { formatLocation, isGeneratedPython, isUserSource } from '../../../../common/paths';
import type { SourceLocation } from '../../../../protocol/coordinates';
import type { Finding, FindingLaunch } from '../../../../protocol/findings';
import type { LaunchEvidence } from '../evidence/launch';
import { at, listed } from './wording';

const lowered = (sentence: string) => sentence.replace(/^[A-Z](?=[a-z ])/, (letter) => letter.toLowerCase());

function graphClause({ location, capture }: FindingLaunch): string {
  const captured = capture?.location && `captured${at(capture.location)}`;
  return `the graph ${[location && `replayed${at(location)}`, captured].filter(Boolean).join(' and ')}`;
}

const MAX_LINES_TOLD = 3;
/** Inductor's kernels assert only that an index is in bounds, or what the program asks for. */
const MAY_ASSERT = /index|embedding|gather|scatter|take|assert/;

/** The lines of the operations that may have failed in a compiled kernel, if all of them are known to be the user's. */
function compiledLines({ kind }: Finding, { compiled }: FindingLaunch): SourceLocation[] {
  const all = compiled?.operations ?? [];
  const asserting = kind === 'assert' ? all.filter(({ name }) => MAY_ASSERT.test(name)) : [];
  const lines = (asserting.length > 0 ? asserting : all).map(({ location }) => location);
  if (!lines.every((line) => line !== undefined) || !lines.every(({ file }) => isUserSource(file))) return [];
  return [...new Map(lines.map((line) => [`${line.file}:${line.line}`, line])).values()];
}

function compiledClause({ location, capture, autograd }: FindingLaunch, lines: SourceLocation[]): string | undefined {
  const pass = autograd ? 'the backward pass of ' : '';
  const called = capture?.location ?? location;
  const source =
    lines.length > 0 && lines.length <= MAX_LINES_TOLD
      ? listed(lines.map(formatLocation))
      : called && `the code${at(called)}`;
  return source && `a kernel that torch.compile made for ${pass}${source}`;
}

/** The user's line comes first where the kernel is not theirs. A C++ kernel's own line says enough. */
function summaryOf({ summary, location: inKernel }: Finding, { launch, byPackage }: LaunchEvidence): string {
  const { location, graph, capture, autograd } = launch;
  const told = summary.replace(/\.$/, '');
  if (!location && !capture?.location) return summary;
  const isOwn =
    isUserSource(inKernel?.file) && !isGeneratedPython(inKernel.file) && (!byPackage || inKernel.file.endsWith('.py'));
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
export function withLaunch(finding: Finding, evidence: LaunchEvidence | undefined): Finding {
  if (!evidence) return finding;
  const { launch } = evidence;
  const lines = compiledLines(finding, launch);
  // Generated code also launches the kernels of libraries.
  const isGenerated = launch.compiled?.operations.length || isGeneratedPython(finding.location?.file);
  const compiled = isGenerated && compiledClause(launch, lines);
  if (!compiled) return { ...finding, summary: summaryOf(finding, evidence), launch };
  // Python knows only where the compiled function begins.
  const location = lines.length === 1 && !launch.graph ? lines[0] : launch.location;
  return { ...finding, summary: `In ${compiled}, ${lowered(finding.summary)}`, launch: { ...launch, location } };
}

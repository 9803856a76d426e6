import { groups } from 'd3-array';
import { plural } from '../../../common/counts';
import { foldName } from '../../../common/names';
import { baseName, formatLocation } from '../../../common/paths';
import { shortenText } from '../../../common/shorten';
import { tensorName } from '../../../common/tensor-text';
import type { FindingLaunch, HostSite, StackLine } from '../../../protocol/findings';
import type { Argument, Pointer } from '../../../protocol/trace';

const FRAMES_AT_AN_END = 12;
const ARGUMENT_LINES = 32;
const POINTERS_SHOWN = 4;
const BYTES_SHOWN = 16;

/** A package's file is told from the package on, since many have the same name. */
const fileText = (file: string) => /(?:site|dist)-packages\/(?!.*-packages\/)(.*)/.exec(file)?.[1] ?? baseName(file);

function frameText({ function: name, file, line, module }: StackLine): string {
  const place = file ? `${fileText(file)}:${line}` : module;
  return [name && foldName(name, 100), place].filter(Boolean).join(' at ');
}

/** Native frames that are not the user's only say how a launch reaches the driver. */
function stackText({ stack, location }: HostSite): string[] {
  const telling = stack.filter(({ python, user, module }) => python || user || !module);
  const lines = (telling.length > 0 ? telling : stack).map(frameText);
  const left = lines.length - 2 * FRAMES_AT_AN_END;
  if (left > 1) lines.splice(FRAMES_AT_AN_END, left, `… ${left} more frames are in the output of --json`);
  const leads = location && (telling[0]?.file !== location.file || telling[0].line !== location.line);
  return leads ? [`${formatLocation(location)}, through:`, ...lines] : lines;
}

const within = (offset: number) => (offset === 0 ? 'the start of' : `${plural(offset, 'byte')} into`);

function pointerText({ offset, allocation, tensor }: Pointer): string {
  if (tensor)
    return `${within(tensor.offset)} the ${tensorName(tensor)}${tensor.location ? ` made at ${formatLocation(tensor.location)}` : ''}`;
  const { bytes, location, module } = allocation;
  const made = location ? ` at ${formatLocation(location)}` : module ? ` in ${module}` : '';
  return `${within(offset)} ${plural(bytes, 'byte')} allocated${made}`;
}

function argumentLines({ type, value, hex = '', pointers = [], members }: Argument, path: string): string[] {
  if (members?.some((member) => member.name || member.pointers || member.members))
    return members.flatMap((member, at) =>
      argumentLines(member, member.name ? `${path}.${member.name}` : `${path}[${at}]`),
    );
  const bytes = (hex.length + 1) / 3;
  const shown = value ?? (!hex ? '?' : bytes > BYTES_SHOWN ? plural(bytes, 'byte') : `{${hex}}`);
  const head = `${path}${type ? ` (${foldName(type, 50)})` : ''} = ${shortenText(shown, 160)}`;
  const [first] = pointers;
  if (first && value === first.address) return [`${head}, ${pointerText(first)}`];
  const held = pointers
    .slice(0, POINTERS_SHOWN)
    .map((one) => `  at byte ${one.at}, ${one.address}, ${pointerText(one)}`);
  return [head, ...held];
}

function argumentsText({ arguments: given }: FindingLaunch): string[] {
  const lines = given.flatMap((argument, at) => argumentLines(argument, argument.name ?? `#${at + 1}`));
  const left = lines.length - ARGUMENT_LINES;
  return left > 1 ? [...lines.slice(0, ARGUMENT_LINES), `… ${left} more are in the output of --json`] : lines;
}

function doubtText({ candidates, alternatives, arguments: given, call }: FindingLaunch): string[] {
  if (!candidates) return [];
  const alike = `${candidates} launches fit, and nothing tells them apart`;
  if (!alternatives) return given.length > 0 || call !== undefined ? [] : [`${alike}; their arguments differ.`];
  const lines = alternatives.map(
    ({ location, count }) => `${count} ${location ? `at ${formatLocation(location)}` : 'from no line of yours'}`,
  );
  return [`${alike}: ${lines.join(', ')}.`, 'With CUDA_LAUNCH_BLOCKING=1, only one is under way at a time.'];
}

/** The operations of a compiled kernel, by the line that they came from. */
const operationsText = ({ compiled }: FindingLaunch): string[] =>
  groups(compiled?.operations ?? [], ({ location }) => location && `${fileText(location.file)}:${location.line}`).map(
    ([place, operations]) =>
      [...new Set(operations.map(({ name }) => name))].join(', ') + (place ? ` at ${place}` : ''),
  );

export function launchFacts(launch: FindingLaunch | undefined): [label: string, lines: string[]][] {
  if (!launch) return [];
  const { graph, node, capture, autograd } = launch;
  return [
    [graph ? 'Replay' : 'Launch', [...stackText(launch), ...doubtText(launch)]],
    ['Node', node === undefined ? [] : [`Kernel ${node} of the graph, counted from 0`]],
    ['Capture', capture ? stackText(capture) : []],
    ['Backward', autograd?.backward ? [`Begun at ${formatLocation(autograd.backward)}`] : []],
    ['Made of', operationsText(launch)],
    ['Arguments', argumentsText(launch)],
  ];
}

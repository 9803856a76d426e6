import { cudaLibraryOf, isNearestSymbol } from '../../../../common/cuda-libraries';
import { foldName } from '../../../../common/names';
import { baseName, isUserSource } from '../../../../common/paths';
import type { Finding, FindingPlace, StackLine } from '../../../../protocol/findings';
import type { Frame } from '../../../../protocol/session';
import { MANAGED_MEMORY_FAULT } from '../../backends/cuda-gdb/halt';
import { hex } from '../../model/address';
import type { KnownAllocation } from '../evidence/trace';
import { nearAllocation } from './allocation';
import { NULL_BYTES } from './device-fault/culprits';
import { at, listed, placeOfFrame, sentences } from './wording';

export interface CrashEvidence {
  signal: { name: string; meaning: string };
  frames: Frame[];
  /** Of the same thread. */
  pythonFrames?: StackLine[];
  address?: bigint;
  /** The address is memory of the GPU, which the host cannot touch. */
  onDevice?: boolean;
  /** The variables of the user's frame that hold the address. */
  holders: string[];
  allocation?: KnownAllocation;
}

const MAX_PLACES = 12;
const ADVICE_BY_SIGNAL: Record<string, string> = {
  SIGTRAP: 'Look for the failed check that raised it, or for a debug break that was left in the code.',
  [MANAGED_MEMORY_FAULT]:
    'Call cudaDeviceSynchronize before the host touches managed memory, or attach it to the host with cudaStreamAttachMemAsync.',
};

/** A Python frame says itself whether it is the user's. */
type MixedFrame = Frame & { user?: boolean };

const INTERPRETER_SOURCE = /(^|\/)(Modules|Objects|Python|Include)\/.*\.[ch]$/;

/** A Python thread's own frames take the place of the interpreter's, whose sources are none of the user's. */
export function withPython(frames: Frame[], python: StackLine[] = []): MixedFrame[] {
  const end = frames.findIndex((frame) => frame.function?.startsWith('_PyEval_'));
  if (end < 0 && python.length === 0) return frames;
  const native = frames.slice(0, end < 0 ? undefined : Math.max(1, end)).flatMap((frame, at) => {
    const { file = '', library } = frame;
    const isInterpreter = INTERPRETER_SOURCE.test(file) || /libpython3/.test(library ?? '') || !(library || file);
    return !isInterpreter ? frame : at === 0 ? { ...frame, file: undefined, library: library ?? 'Python' } : [];
  });
  const script = python.map(({ function: name, file, line, user = false }) => ({
    address: '?',
    function: name,
    file,
    line,
    user,
  }));
  return [...native, ...script].map((frame, level) => ({ ...frame, level }));
}

/** The innermost frame with the user's source, or else the first in the program itself. */
export const ownFrame = (frames: MixedFrame[]) =>
  frames.find(({ file, user }) => user ?? isUserSource(file)) ??
  frames.find((frame) => frame.function && !frame.library && !frame.file && frame.user === undefined);

/** The call by which the thread left the user's code: into a CUDA library if there is one on the way. */
export function libraryCall(frames: Frame[]): Frame | undefined {
  const inside = frames.slice(0, ownFrame(frames)?.level).filter((frame) => frame.function);
  return (
    inside.findLast((frame) => cudaLibraryOf(frame) && !isNearestSymbol(frame, frames[frame.level + 1])) ??
    inside.at(-1)
  );
}

export function hostPlaces(frames: Frame[]): FindingPlace[] {
  const own = ownFrame(frames)?.level ?? 0;
  const isOurs = ({ library = '' }: Frame) => baseName(library).startsWith('libwarplens-');
  const places = frames
    .slice(0, own + 3)
    .filter((frame) => !isOurs(frame))
    .map((frame) => {
      const { label, location } = placeOfFrame(frame);
      const name = isNearestSymbol(frame, frames[frame.level + 1]) ? `${label} (nearest symbol only)` : label;
      return { label: frame.library ? `${name} in ${baseName(frame.library)}` : name, location };
    });
  return places.length > MAX_PLACES ? [...places.slice(0, 3), { label: '…' }, ...places.slice(4 - MAX_PLACES)] : places;
}

export function diagnoseCrash({ signal, address, onDevice, allocation, ...stack }: CrashEvidence): Finding {
  const frames = withPython(stack.frames, stack.pythonFrames);
  const own = ownFrame(frames);
  const holders = own?.address === ownFrame(stack.frames)?.address ? stack.holders : [];
  const noLine =
    frames === stack.frames
      ? 'No frame has a source line: build the host code with -g.'
      : 'The Python line is not known: python -X faulthandler prints it.';
  const { location } = own ? placeOfFrame(own) : {};
  const call = libraryCall(frames);
  const library = frames.slice(0, own?.level).map(cudaLibraryOf).findLast(Boolean);
  const who = `${foldName(own?.function ?? 'The program')}${at(location)}`;
  const aborted = signal.name === 'SIGABRT';
  const isNull = address !== undefined && address < NULL_BYTES;
  const managed = signal.name === MANAGED_MEMORY_FAULT;
  const ending = aborted ? 'aborted' : managed ? 'crashed' : `crashed with ${signal.name}`;
  const cause = managed
    ? ': managed memory was used on the host while the GPU had it'
    : onDevice
      ? ': device memory was used on the host'
      : isNull
        ? ' on a null pointer'
        : '';
  const inside = call?.function && (library || !aborted);
  const guesses = frames.slice(0, own?.level).filter((frame) => isNearestSymbol(frame, frames[frame.level + 1]));
  return {
    kind: 'host-crash',
    summary: inside
      ? `${who} called ${foldName(call.function ?? '')}, which ${ending}${library ? ` inside ${library}` : ''}${cause}.`
      : `${who} ${ending}${library ? ` inside ${library}` : ''}${cause}.`,
    advice: ADVICE_BY_SIGNAL[signal.name] ?? adviceFor(onDevice, library, aborted),
    evidence: sentences(
      `A host thread received ${signal.name} (${signal.meaning}).`,
      address !== undefined &&
        `The fault address is ${hex(address)}${onDevice && !managed ? ', which is device memory' : ''}.`,
      holders.length > 0 && `That is the value of ${listed(holders.map((name) => `\`${name}\``))}.`,
      address !== undefined && nearAllocation(address, allocation),
      guesses.length > 0 &&
        `${listed([...new Set(guesses.map((frame) => frame.function ?? ''))])} in the stack may be only the nearest exported symbol.`,
    ),
    ...(!location && { missing: [noLine] }),
    location,
    places: hostPlaces(frames),
    ...(address !== undefined && { address: hex(address), space: onDevice ? 'global' : 'host' }),
  };
}

function adviceFor(onDevice: boolean | undefined, library: string | undefined, aborted: boolean): string {
  if (onDevice && library === 'cuBLAS')
    return 'Pass a host pointer for this argument. For alpha, beta or a result on the device, call cublasSetPointerMode first.';
  if (onDevice && library) return 'Pass a host pointer for this argument.';
  if (onDevice) return 'Copy the data to the host with cudaMemcpy before you use it.';
  if (aborted) return "The program's last output usually says why.";
  return library
    ? "Check this call's arguments: its handles, its sizes, and which pointers must be on the host."
    : 'Look at the pointers and indices on this line.';
}

import { foldName } from '../../../../common/names';
import { formatLocation, isUserSource } from '../../../../common/paths';
import type { Frame } from '../../../../protocol/session';

/** What an expression means in one frame. */
export interface Meaning {
  frame: Frame;
  /** Whether it names any of the frame's locals, or may name a member of `this`. */
  usesLocals: boolean;
  /** Equal in two frames of a function if its names are the same locals in both. */
  signature: string;
  /** Why the frame does not know the expression. */
  unknown?: string;
}

/** What the expression means where the user wrote it. */
export interface Intent extends Meaning {
  /** In a recursion, how many calls of the function are inside the one that is meant. */
  innerCalls: number;
}

type MeaningIn<Found> = (frame: Frame) => Promise<Found>;

export const callsOf = (stack: Frame[], { function: name, file }: Frame) =>
  stack.filter((frame) => frame.function === name && frame.file === file);

/** What it means in the selected frame, or else in the nearest caller that knows it. */
export async function intentAt(
  stack: Frame[],
  level: number,
  meaningIn: MeaningIn<Meaning>,
): Promise<Intent | undefined> {
  for (const frame of stack.slice(level).filter(({ file }) => file)) {
    const meaning = await meaningIn(frame);
    if (!meaning.unknown) return { ...meaning, innerCalls: callsOf(stack, frame).indexOf(frame) };
  }
  return undefined;
}

/** The frames of a stack that can know an expression, innermost first. Registers alone are those of the innermost. */
export function candidateFrames(stack: Frame[], hasNames: boolean): Frame[] {
  const withLines = stack.filter(({ file }) => file);
  return hasNames && withLines.length > 0 ? withLines : stack.slice(0, 1);
}

/**
 * The frame of a thread in which an expression means what the user means, or why there is none. `depth` is the
 * outermost level that the answer rests on.
 */
export async function chooseFrame<Found extends Meaning>(
  stack: Frame[],
  hasNames: boolean,
  wanted: Intent | undefined,
  meaningIn: MeaningIn<Found>,
): Promise<{ found: Found | string; depth: number }> {
  const outermost = stack.length - 1;
  const frames = candidateFrames(stack, hasNames);
  const calls = wanted ? callsOf(frames, wanted.frame) : [];
  const own = wanted && calls[wanted.innerCalls];
  if (wanted && own) {
    const meaning = await meaningIn(own);
    if (meaning.signature === wanted.signature) return { found: meaning, depth: own.level };
    if (wanted.usesLocals)
      return { found: `Out of scope or hidden at ${placeOf(own)}, where the thread is.`, depth: own.level };
  }
  if (wanted?.usesLocals) {
    const name = nameOf(wanted.frame);
    const where = nameOf(stack.find(({ file }) => isUserSource(file)) ?? frames[0] ?? wanted.frame);
    const found =
      calls.length > 0 ? `The thread is not that deep in ${name}.` : `The thread is in ${where}, not in ${name}.`;
    return { found, depth: outermost };
  }
  // Without a frame of the user's to go by, a caller's local is likelier to be meant than a global that it hides.
  let fallback: Found | string | undefined;
  for (const frame of frames) {
    const meaning = await meaningIn(frame);
    const fits = wanted || !hasNames ? !meaning.usesLocals : meaning.usesLocals;
    if (fits && !meaning.unknown) return { found: meaning, depth: frame.level };
    if (wanted) fallback = meaning.unknown ?? `A local variable hides the global one at ${placeOf(frame)}.`;
    else if (typeof fallback !== 'object') fallback = meaning.unknown ?? meaning;
  }
  return { found: fallback ?? 'The thread has no frame.', depth: outermost };
}

/** Registers are read in the innermost frame, so they do not go with the names of a caller. */
export const insideCall = (caller: Frame) => `It is inside a call from ${nameOf(caller)}, which has other registers.`;

const nameOf = (frame: Frame) => foldName(frame.function ?? frame.address);
const placeOf = (frame: Frame) =>
  frame.file && frame.line ? formatLocation({ file: frame.file, line: frame.line }) : nameOf(frame);

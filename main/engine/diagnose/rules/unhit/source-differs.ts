import type { Cause, RunEvidence } from './evidence';

export function sourceChanged(evidence: RunEvidence): Cause | undefined {
  if (!evidence.sourceChanged) return undefined;
  return {
    name: 'source-differs',
    because: 'the source has changed since the program was built, so the line may not be the one that ran',
    advice: 'Build the program again.',
    evidence: ['The source file was changed after the build.'],
  };
}

export const notInProgram = ({ breakpoint: { place } }: RunEvidence): Cause => ({
  name: 'source-differs',
  because: `no code that the program loaded has this ${place.kind === 'line' ? 'line' : 'function'}`,
  advice:
    place.kind === 'line' && place.file.endsWith('.py')
      ? 'Check that this kernel is launched, and compiled with line information: Numba needs lineinfo=True or debug=True.'
      : 'Check the name, that the program was built from this very source, and that it was built with -g -G.',
  evidence: ['The breakpoint never bound, in the program, a library or a kernel.'],
});

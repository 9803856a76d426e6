import { useEffect } from 'react';
import { create } from 'zustand';
import type { SourceLocation } from '../../protocol/coordinates';

/** Something that a feature wants the editor to show on a line. All text is plain. */
export interface LineAnnotation extends SourceLocation {
  tone: 'info' | 'warning' | 'error';
  /** A few characters beside the line number, such as a count of threads. */
  gutter?: string;
  /** After the end of the line. */
  trailing?: string;
  /** Tints the whole line. */
  highlight?: boolean;
  hover?: string;
  onClick?(): void;
}

/** By owner. The editor reads this. */
export const useAnnotations = create<Record<string, LineAnnotation[]>>(() => ({}));

/** Shows these while the caller is mounted. Pass a memoised array. */
export function useLineAnnotations(owner: string, annotations: LineAnnotation[]): void {
  useEffect(() => {
    useAnnotations.setState({ [owner]: annotations });
    return () => useAnnotations.setState({ [owner]: [] });
  }, [owner, annotations]);
}

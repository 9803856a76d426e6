import { create } from 'zustand';
import type { OpenRun } from '../../../protocol/saved-run';

export const useRunUi = create<{ dialog?: 'rank' | 'record'; saving?: AbortController }>(() => ({}));

export const canKeep = (run: OpenRun | undefined) => run !== undefined && !run.path && !run.remote;

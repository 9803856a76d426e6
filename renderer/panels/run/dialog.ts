import { create } from 'zustand';

export const useRunDialog = create<{ dialog?: 'rank' | 'record' }>(() => ({}));

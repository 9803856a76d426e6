import { create } from 'zustand';

export const useOpenDialog = create<{ open?: 'doctor' | 'bug-report' }>(() => ({}));

export const closeDialog = () => useOpenDialog.setState({ open: undefined });

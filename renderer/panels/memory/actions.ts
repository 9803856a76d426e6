import { useEffect, useRef, useState } from 'react';
import type { z } from 'zod';
import { baseName } from '../../../common/paths';
import type { Method } from '../../../protocol/contract';
import {
  exportTensor,
  keepSnapshot,
  type ReferenceSource,
  savePicture,
  type TensorQuery,
} from '../../../protocol/memory';
import { chooseFile } from '../../../protocol/window';
import { call } from '../../core/bridge';
import { compareWithFile } from '../../core/intents';
import { act, showError, showInfo } from '../../core/messages';
import type { MenuItem } from '../../widgets/ContextMenu';

/** Runs one job for the user at a time, with progress. A failure is shown, and the result is then undefined. */
export function useJob() {
  const [running, setRunning] = useState<{ label: string; fraction?: number; onCancel(): void }>();
  const current = useRef<AbortController>(undefined);
  useEffect(() => () => current.current?.abort(), []);
  async function run<Schema extends z.ZodType, Result>(
    label: string,
    method: Method<Schema, Result, number>,
    params: z.input<Schema>,
  ): Promise<{ result: Result } | undefined> {
    current.current?.abort();
    const job = new AbortController();
    current.current = job;
    const onProgress = (fraction?: number) => setRunning({ label, fraction, onCancel: () => job.abort() });
    onProgress();
    try {
      return { result: await call(method, params, { signal: job.signal, onProgress }) };
    } catch (error) {
      return void showError(error);
    } finally {
      if (current.current === job) setRunning(undefined);
    }
  }
  return { run, running };
}

type Run = ReturnType<typeof useJob>['run'];

const filterFor = (extension: string) => [{ name: `${extension.toUpperCase()} files`, extensions: [extension] }];

const REFERENCE_FILES = [
  { name: 'Arrays', extensions: ['npy', 'npz', 'safetensors'] },
  { name: 'All files', extensions: ['*'] },
];

export function compareMenu(tensor: TensorQuery, run: Run, onChosen: (source: ReferenceSource) => void): MenuItem[] {
  const withFile = async () => {
    const path = await act(chooseFile, { purpose: 'open', title: 'Compare with', filters: REFERENCE_FILES });
    if (path) compareWithFile({ path });
  };
  const withSnapshot = async () => {
    const kept = await run('Keeping a snapshot', keepSnapshot, tensor);
    if (kept) onChosen(kept.result);
  };
  return [
    { label: 'Compare with a .npy, .npz or safetensors file…', run: withFile },
    { label: 'Keep a snapshot, and compare with it', run: withSnapshot },
  ];
}

export function exportMenu(tensor: TensorQuery, name: string, run: Run, canvas: HTMLCanvasElement | null): MenuItem[] {
  const save = async (extension: string, write: (path: string) => Promise<unknown>) => {
    const defaultPath = `${name.replace(/\W+/g, '_').replace(/^_|_$/g, '')}.${extension}`;
    const path = await act(chooseFile, {
      purpose: 'save',
      title: 'Export',
      defaultPath,
      filters: filterFor(extension),
    });
    if (path && (await write(path))) showInfo(`Saved ${baseName(path)}.`);
  };
  const png = async (path: string) => {
    const blob = await new Promise<Blob | null>((resolve) => canvas?.toBlob(resolve));
    return blob && run('Saving', savePicture, { path, png: new Uint8Array(await blob.arrayBuffer()) });
  };
  return [
    ...(['npy', 'csv'] as const).map((format) => ({
      label: `Export as .${format}…`,
      run: () => save(format, (path) => run('Exporting', exportTensor, { ...tensor, path, format })),
    })),
    { label: 'Export this view as .png…', disabled: !canvas, run: () => save('png', png) },
  ];
}

import { z } from 'zod';
import { type Broadcast, method, notice, topic } from './contract';
import { index } from './coordinates';
import type { Problem } from './errors';

/** All that crosses between the renderer and the main process. */
export const CHANNEL = 'warplens';

export const request = z.discriminatedUnion('kind', [
  /** The page has loaded, or reloaded, and wants every topic. */
  z.object({ kind: z.literal('hello') }),
  z.object({
    kind: z.literal('call'),
    id: index,
    name: z.string(),
    session: index.optional(),
    params: z.unknown().optional(),
  }),
  z.object({ kind: z.literal('cancel'), id: index }),
  /** The page will ask this again at the next stop, for the selection there. Without `params`, it no longer will. */
  z.object({
    kind: z.literal('prefetch'),
    id: index,
    name: z.string(),
    params: z.record(z.string(), z.unknown()).optional(),
  }),
]);
export type Request = z.infer<typeof request>;

export type Response =
  | { kind: 'result' | 'progress'; id: number; value: unknown }
  | { kind: 'failure'; id: number; problem: Problem }
  | Broadcast;

export interface AnswerAhead {
  name: string;
  /** As JSON. */
  params: string;
  value: unknown;
}

/** Answers to prefetched queries, sent just before the stop that they are about. */
export const answersAhead = topic<AnswerAhead[]>('window.answersAhead', []);

/** What the preload script offers the page. */
export interface Bridge {
  send(message: Request): void;
  listen(listener: (message: Response) => void): void;
  pathOfFile(file: File): string;
}

/** A native dialog. The path that the user picks may then be passed to methods that read or write a file here. */
export const chooseFile = method(
  'window.chooseFile',
  z.object({
    purpose: z.enum(['open', 'save', 'folder']),
    title: z.string(),
    defaultPath: z.string().optional(),
    filters: z.array(z.object({ name: z.string(), extensions: z.array(z.string()) })).optional(),
  }),
).returns<string | undefined>();

export const copyText = method('window.copyText', z.object({ text: z.string() })).returns();

export const menuName = z.enum(['File', 'View', 'Run', 'GPU', 'Help']);
export type MenuName = z.infer<typeof menuName>;

export const setMenu = method(
  'window.setMenu',
  z.array(
    z.object({
      id: z.string(),
      menu: menuName,
      group: z.string(),
      title: z.string(),
      keys: z.string().optional(),
      enabled: z.boolean(),
    }),
  ),
).returns();

export const menuChosen = notice<{ id: string }>('window.menuChosen');

import { createContext, useCallback, useContext, useSyncExternalStore } from 'react';
import type { z } from 'zod';
import type { CallOptions, Method, Notice, Topic } from '../../protocol/contract';
import { fromProblem, WarplensError } from '../../protocol/errors';
import { type SessionState, sessionState } from '../../protocol/session';
import type { Bridge, Response } from '../../protocol/window';
import { whileBusy } from './busy';
import { TrailingSession } from './trailing-session';

const bridge = (window as unknown as { warplens: Bridge }).warplens;

const calls = new Map<number, (message: Response) => void>();
const topics = new Map<string, unknown>();
const listeners = new Map<string, Set<(value: never) => void>>();
const trailing = new TrailingSession();
let nextId = 1;

bridge.listen((message) => {
  if ('id' in message) return calls.get(message.id)?.(message);
  if (message.kind === 'topic') topics.set(message.name, message.value);
  if (message.name === sessionState.name) trailing.follow(message.value as SessionState | undefined);
  for (const listener of [...(listeners.get(message.name) ?? [])]) listener(message.value as never);
});
bridge.send({ kind: 'hello' });

/** Asks the engine. A panel that shows the answer uses `useQuery`; a button uses `act`. */
export function call<Schema extends z.ZodType, Result, Progress>(
  method: Method<Schema, Result, Progress>,
  params: z.input<Schema>,
  { signal, onProgress }: CallOptions<Progress> = {},
): Promise<Result> {
  const id = nextId++;
  let cancel = () => {};
  const answer = new Promise<Result>((resolve, reject) => {
    cancel = () => {
      bridge.send({ kind: 'cancel', id });
      reject(new WarplensError('cancelled', 'Cancelled.'));
    };
    if (signal?.aborted) return cancel();
    signal?.addEventListener('abort', cancel);
    calls.set(id, (message) => {
      if (message.kind === 'progress') onProgress?.(message.value as Progress);
      if (message.kind === 'result') resolve(message.value as Result);
      if (message.kind === 'failure') reject(fromProblem(message.problem));
    });
    bridge.send({ kind: 'call', id, name: method.name, params });
  });
  return whileBusy(answer).finally(() => {
    calls.delete(id);
    signal?.removeEventListener('abort', cancel);
  });
}

/** Tells the engine what will be asked again at the next stop. Returns how to take it back. */
export function standingQuery(name: string, params: Record<string, unknown>): () => void {
  const id = nextId++;
  bridge.send({ kind: 'standing', id, name, params });
  return () => bridge.send({ kind: 'standing', id, name });
}

/** Hears a notice, or each new value of a topic. Returns how to stop. */
export function listen<Value>(source: Topic<Value> | Notice<Value>, listener: (value: Value) => void): () => void {
  const set = listeners.get(source.name) ?? new Set();
  listeners.set(source.name, set.add(listener));
  return () => set.delete(listener);
}

export const latest = <Value>(topic: Topic<Value>): Value =>
  topics.has(topic.name) ? (topics.get(topic.name) as Value) : topic.initial;

/** True inside the parts that a step waits for. All others hear of its end a frame later. */
export const PaintsWithStep = createContext(false);

/** With `pick`, the component renders only when the picked value changes, so pick a primitive. */
export function useTopic<Value>(topic: Topic<Value>): Value;
export function useTopic<Value, Picked>(topic: Topic<Value>, pick: (value: Value) => Picked): Picked;
export function useTopic<Value>(topic: Topic<Value>, pick: (value: Value) => unknown = (value) => value): unknown {
  const trails = !useContext(PaintsWithStep) && topic.name === sessionState.name;
  const subscribe = useCallback(
    (changed: () => void) => (trails ? trailing.subscribe(changed) : listen(topic, changed)),
    [topic, trails],
  );
  return useSyncExternalStore(subscribe, () => pick(trails ? (trailing.state as Value) : latest(topic)));
}

export const pathOfFile = (file: File) => bridge.pathOfFile(file);

import type { z } from 'zod';
import { create } from 'zustand';
import type { Method } from '../../protocol/contract';
import { isAbandoned, type Problem, toProblem } from '../../protocol/errors';
import { sessionState } from '../../protocol/session';
import { call, latest } from './bridge';

export interface Message {
  id: number;
  tone: 'error' | 'info';
  problem: Omit<Problem, 'code'>;
}

const MAX_SHOWN = 4;
const INFO_MS = 5000;
let nextId = 1;

export const useMessages = create<{ messages: Message[] }>(() => ({ messages: [] }));

export const dismissMessage = (id: number) =>
  useMessages.setState(({ messages }) => ({ messages: messages.filter((other) => other.id !== id) }));

function show(tone: Message['tone'], problem: Message['problem']): number {
  const id = nextId++;
  useMessages.setState(({ messages }) => ({
    messages: [...messages.filter((other) => other.problem.message !== problem.message), { id, tone, problem }].slice(
      -MAX_SHOWN,
    ),
  }));
  return id;
}

export const showProblem = (problem: Message['problem']) => void show('error', problem);

export function showInfo(message: string): void {
  setTimeout(dismissMessage, INFO_MS, show('info', { message }));
}

export function showError(error: unknown): void {
  const problem = toProblem(error);
  // The session's own failure has a banner.
  if (!isAbandoned(error) && problem.message !== latest(sessionState)?.problem?.message) showProblem(problem);
}

/** Does something for the user. A failure is shown, and the result is then undefined. */
export function act<Schema extends z.ZodType, Result, Progress>(
  method: Method<Schema, Result, Progress>,
  params: z.input<Schema>,
): Promise<Result | undefined> {
  return call(method, params).catch((error) => void showError(error));
}

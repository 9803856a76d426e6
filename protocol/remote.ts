import { z } from 'zod';
import { method, topic } from './contract';

/** A question from ssh, in its own words. A `notice`, such as "touch your key", needs no answer and goes by itself. */
export interface Prompt {
  id: number;
  kind: 'secret' | 'confirm' | 'notice';
  machine: string;
  text: string;
}

export const openPrompt = topic<Prompt | undefined>('remote.prompt', undefined);

/** Without an answer, the connection is given up. */
export const answerPrompt = method(
  'remote.answerPrompt',
  z.object({ id: z.number().int(), answer: z.string().max(1000).optional() }),
).returns();

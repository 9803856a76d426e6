import { topic } from './contract';
import type { Problem } from './errors';

/** The latest trouble that belongs to no request, such as settings that could not be saved. */
export const backgroundProblem = topic<Problem | undefined>('messages.problem', undefined);

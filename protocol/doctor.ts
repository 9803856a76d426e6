import { z } from 'zod';
import { method } from './contract';
import { connection } from './target';

export interface Check {
  name: string;
  status: 'ok' | 'warning' | 'problem';
  detail: string;
  fix?: string;
}

/** Can that machine debug GPU code, and this program? Needs no session and no root. */
export const runDoctor = method(
  'doctor.run',
  z.object({
    connection: connection.optional(),
    debugger: z.string().min(1).optional(),
    program: z.string().min(1).optional(),
  }),
).returns<Check[]>();

export const MAX_BUG_REPORT_CHARS = 8 * 2 ** 20;

/** Versions, the doctor's checks, the findings and the MI log of the current session, without environment values. */
export const draftBugReport = method('doctor.draftBugReport', z.void()).returns<string>();

/** `text` is the draft as the user has read and perhaps edited it. */
export const saveBugReport = method(
  'doctor.saveBugReport',
  z.object({ path: z.string().min(1), text: z.string().max(MAX_BUG_REPORT_CHARS) }),
).returns();

import { z } from 'zod';
import { method, topic } from './contract';
import { type Connection, connection } from './target';

/** A question from ssh, in its own words. A `notice`, such as "touch your key", needs no answer and goes by itself. */
export interface Prompt {
  id: number;
  kind: 'secret' | 'confirm' | 'notice';
  machine: string;
  text: string;
}

export const openPrompt = topic<Prompt | undefined>('machines.prompt', undefined);

/** Without an answer, the connection is given up. */
export const answerPrompt = method(
  'machines.answerPrompt',
  z.object({ id: z.number().int(), answer: z.string().max(1000).optional() }),
).returns();

/** The machine that the command line named, which the dialogs start from. */
export const namedConnection = topic<Connection | undefined>('machines.named', undefined);

const onMachine = z.object({ connection: connection.optional() });

export interface Gpu {
  index: string;
  name: string;
  /** Such as "512 of 81559 MiB used". */
  memory: string;
}

export const listGpus = method('machines.gpus', onMachine).returns<Gpu[]>();

export interface Interpreter {
  path: string;
  /** Such as "conda: ml", or ".venv". */
  label: string;
}

/** Those that belong to the script or the folder come first. Nothing is run to find them. */
export const listInterpreters = method(
  'machines.interpreters',
  onMachine.extend({ script: z.string().max(4096).optional(), cwd: z.string().max(4096).optional() }),
).returns<Interpreter[]>();

/** For completing a path on another machine, where there is no file dialog. */
export const listFolder = method('machines.folder', z.object({ connection, folder: z.string().max(4096) })).returns<
  string[]
>();

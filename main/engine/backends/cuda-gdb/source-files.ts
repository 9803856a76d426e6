import { quote } from '../../../../gdbmi/quote';
import { type MiTuple, text, tuples } from '../../../../gdbmi/records';
import { type Connection, ignoreRefusal } from './connection';

const NOT_A_SOURCE = /tmpxft_|\.stub$|<built-in>$|<artificial>$/;

const fullName = (source: MiTuple) => text(source, 'fullname') ?? text(source, 'file') ?? [];
const list = async (gdb: Connection, options: string) =>
  tuples((await gdb.send(`-file-list-exec-source-files${options}`).catch(ignoreRefusal))?.fields, 'files');

/** The files of the debug information. */
export const compiledFiles = async (gdb: Connection) =>
  (await list(gdb, '')).flatMap(fullName).filter((file) => !NOT_A_SOURCE.test(file));

/** Those with this base name, and the binary that each was compiled into. */
export async function filesNamed(gdb: Connection, name: string): Promise<{ file: string; binary: string }[]> {
  const pattern = `^${name.replace(/[.[\\*^$]/g, '\\$&')}$`;
  return (await list(gdb, ` --group-by-objfile --basename -- ${quote(pattern)}`)).flatMap((binary) =>
    tuples(binary, 'sources')
      .flatMap(fullName)
      .map((file) => ({ file, binary: text(binary, 'filename') ?? '' })),
  );
}

/** Before the run, gdb's current file is that of `main`. Its current line is only near it. */
export const fileOfMain = async (gdb: Connection) =>
  text((await gdb.send('-file-list-exec-source-file').catch(ignoreRefusal))?.fields, 'fullname');

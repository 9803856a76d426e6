// The exception that ended a Python process. tracer/python-exception.c writes it.
import type { Account } from '../../../protocol/run';
import type { Host } from '../hosts/host';

const MAX_BYTES = 2 ** 20;
const MAX_FRAMES = 64;

export async function readException(
  host: Host,
  folder: string,
  pid: number,
): Promise<{ at: number; exception: Account['exception'] } | undefined> {
  const bytes = await host.read(`${folder}/${pid}.exception`, 0, MAX_BYTES).catch(() => []);
  // What follows the last NUL was cut off.
  const [micros = '', type, message, ...fields] = Buffer.from(bytes).toString().split('\0').slice(0, -1);
  if (!/^\d+$/.test(micros) || !type || message === undefined) return undefined;
  const stack = Array.from({ length: Math.floor(fields.length / 3) }, (_, at) => {
    const [file, line = '', name] = fields.slice(at * 3, at * 3 + 3);
    return { file, line: /^\d+$/.test(line) ? Number(line) : undefined, function: name };
  });
  return { at: Number(micros) / 1000, exception: { type, message, stack: stack.reverse().slice(0, MAX_FRAMES) } };
}

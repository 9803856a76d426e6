import { WarplensError } from '../../../../protocol/errors';
import type { FoundFile } from '../../hosts/paths';

export const MAX_SOURCE_BYTES = 16 * 2 ** 20;

export const versionOf = ({ path, info }: FoundFile) => `${info.modifiedMs} ${info.size} ${path}`;

/** Every line ends in LF, however the file has it. */
export async function readFound({ host, path, info }: FoundFile): Promise<string> {
  if (info.size > MAX_SOURCE_BYTES) {
    throw new WarplensError(
      'too-large',
      `${path} is larger than ${MAX_SOURCE_BYTES / 2 ** 20} MB.`,
      'Open it in your editor, or use the disassembly.',
    );
  }
  const content = new TextDecoder().decode(await host.read(path, 0, info.size));
  if (content.includes('\0')) throw new WarplensError('bad-input', `${path} is not text.`, 'Locate the source file.');
  return content.replace(/\r\n?/g, '\n');
}

import type { SourceLocation } from '../../../../protocol/coordinates';
import type { Host } from '../../hosts/host';
import { run } from '../../hosts/run';
import { hex } from '../../model/address';
import type { DeviceFunction } from './cubin/device-code';

export interface ListedInstruction {
  address: string;
  text: string;
  location?: SourceLocation;
}

/**
 * The instructions of these functions, or undefined if this nvdisasm cannot read them. It takes longer to start than to
 * list a function, so it gets them all in one file.
 */
export async function disassemble(
  host: Host,
  nvdisasm: string,
  architecture: string,
  functions: DeviceFunction[],
): Promise<ListedInstruction[][] | undefined> {
  const parts = await Promise.all(functions.map(({ cubin, start, size }) => cubin.instructions(Number(start), size)));
  const file = `${await host.scratch()}/code-${architecture}`;
  await host.write(file, Buffer.concat(parts));
  // From Hopper on, each architecture has a variant with more instructions.
  const number = Number(/\d+/.exec(architecture));
  const args = ['--no-dataflow', '--binary', `SM${number}${number >= 90 ? 'a' : ''}`, file];
  const { code, stdout } = await run(host, { program: nvdisasm, args });
  if (code !== 0) return undefined;
  const rows = [...stdout.matchAll(/^\s*\/\*([\da-f]+)\*\/\s+(.*?)\s*;/gm)];
  const listings: ListedInstruction[][] = [];
  const paths = new Map<string, string>();
  let from = 0;
  for (const [at, { cubin, start, symbol }] of functions.entries()) {
    const to = from + (parts[at]?.length ?? 0);
    const loaded = (digits: string) => hex(start + BigInt(`0x${digits}`) - BigInt(from));
    const listing: ListedInstruction[] = [];
    for (const [, offset = '', words = ''] of rows) {
      if (Number.parseInt(offset, 16) < from || Number.parseInt(offset, 16) >= to) continue;
      const address = loaded(offset);
      const { file, line } = (await cubin.linesAt(Number(address), symbol))[0] ?? {};
      if (file && !paths.has(file)) paths.set(file, (await host.realPath(file)) ?? file);
      const text = /\bBRA\b/.test(words) ? words.replace(/0x([\da-f]+)$/, (_, target) => loaded(target)) : words;
      listing.push({ address, text, ...(file && line && { location: { file: paths.get(file) ?? file, line } }) });
    }
    listings.push(listing);
    from = to;
  }
  return listings;
}

import { baseName } from '../../../../../common/paths';
import { quote } from '../../../../../gdbmi/quote';
import { text, tuple, tuples } from '../../../../../gdbmi/records';
import { WarplensError } from '../../../../../protocol/errors';
import { hex, type SpaceAddress } from '../../../model/address';
import { consoleOutput, ignoreRefusal, type Transaction } from '../connection';
import { canRead } from './spaces';

const DEVICE_SYMBOL = /^\[ *\d+\] \w (0x\w+) (\S+) section \.nv\.(?:global|constant)\S* *(\S*)/gm;

/** Where nvcc's host code registers a file's kernels and variables. An optimised build has only the second. */
const REGISTRARS = ['__nv_cudaEntityRegisterCallback', '__sti____cudaRegisterAll'];

const literally = (name: string) => name.replace(/[.*[\]\\^$]/g, '\\$&');

/**
 * With the focus on the host, the name of a `__device__` or `__constant__` variable finds the host's stand-in for it,
 * which holds zeros. Gives the device's own place for an address in such a stand-in, and undefined for any other.
 */
export async function deviceVariableBehind(tx: Transaction, address: bigint): Promise<SpaceAddress | undefined> {
  const { send } = tx;
  const [, name, offset = '0'] =
    /^([\w:]+)(?: \+ (\d+))? in section \.bss/.exec(await consoleOutput(send, `info symbol ${hex(address)}`)) ?? [];
  if (!name) return undefined;
  const reply = await send(`-symbol-info-variables --name ${quote(`^${name}$`)}`).catch(ignoreRefusal);
  const variables = tuples(tuple(reply?.fields, 'symbols'), 'debug').flatMap((file) =>
    tuples(file, 'symbols').map((symbol) => ({
      file: baseName(text(file, 'filename') ?? ''),
      space: (['constant', 'global'] as const).find((space) => text(symbol, 'type')?.includes(`@${space} `)),
    })),
  );
  const twin = variables.find(({ file, space }) => space && variables.some((one) => !one.space && one.file === file));
  if (!twin?.space) {
    const scopes = ['', ...new Set(variables.map(({ file }) => `'${file}'::`))];
    const listings = await Promise.all(
      scopes.flatMap((scope) => REGISTRARS.map((one) => consoleOutput(send, `disassemble ${scope}${one}`))),
    );
    if (!listings.some((listing) => registers(listing, address - BigInt(offset)))) return undefined;
    throw new WarplensError(
      'not-found',
      `${name} is a device variable, whose module is not loaded yet or was built without -G.`,
      'Build with -G, and look once a kernel of its file has been launched.',
    );
  }

  // No expression reaches past the stand-in, so the address comes from the module's symbol table.
  const objects = (await consoleOutput(send, `maint info symtabs ${literally(twin.file)}$`)).split('{ objfile ');
  const modules = objects.filter((object) => object.includes('producer lgenfe')).map((one) => one.split(' ((')[0]);
  const tables = await Promise.all(
    modules.map((module) => consoleOutput(send, `maint print msymbols -objfile "${module}"`)),
  );
  const [found, ...others] = [...tables.join('').matchAll(DEVICE_SYMBOL)].filter(
    ([, , linked, demangled]) => linked === name || demangled === name || demangled?.endsWith(`::${name}`),
  );
  const place = found && { space: twin.space, address: BigInt(found[1] ?? 0) + BigInt(offset) };
  if (place && others.length === 0 && variables.length === 2 && (await canRead(tx, place))) return place;
  throw new WarplensError(
    'not-found',
    `${name} is a device variable, and from the host its place on the device cannot be told for sure.`,
    'Focus a GPU thread. To see the host variable of that name, choose the host space.',
  );
}

/** Whether the code passes this address to `__cudaRegisterVar`. */
function registers(listing: string, address: bigint): boolean {
  const [, ...after] = listing.split(`# ${hex(address)} `);
  return after.some((code) => /\scall\w*\s.*<(\w+)/.exec(code)?.[1] === '__cudaRegisterVar');
}

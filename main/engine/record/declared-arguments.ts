import { elementText } from '../../../common/dtypes';
import type { Argument, Pointer } from '../../../protocol/trace';
import type { Declared } from '../backends/dump/cubin/parameters';
import { hex } from '../model/address';
import type { Type } from '../model/type';

function scalarText(type: Type, bytes: Buffer): string | undefined {
  if (bytes.length !== type.size) return undefined;
  if (type.kind === 'pointer') return hex(bytes.readBigUInt64LE());
  if (type.kind !== 'number' && type.kind !== 'enum') return undefined;
  const number = elementText(type.dtype, Uint8Array.from(bytes), 0);
  return (type.kind === 'enum' && type.enumerators.find(({ value }) => `${value}` === number)?.name) || number;
}

function decode(declared: Declared, whole: Buffer, all: Pointer[]): Argument {
  const { name, typeName, offset, size, type } = declared;
  const bytes = whole.subarray(offset, offset + size);
  const members = declared.members?.map((member) => decode(member, whole, all));
  const listed = members?.map(({ name, value = '?' }) => (name ? `${name} = ${value}` : value));
  // What looks like a pointer in a member that is declared a number is a number.
  const pointers = members
    ? (declared.members ?? []).flatMap((member, position) =>
        (members[position]?.pointers ?? []).map((one) => ({ ...one, at: one.at + member.offset - offset })),
      )
    : type.kind === 'pointer' || type.kind === 'opaque'
      ? all.filter(({ at }) => at >= offset && at + 8 <= offset + size).map((one) => ({ ...one, at: one.at - offset }))
      : [];
  return {
    name,
    type: typeName,
    value: listed ? `{${listed.join(', ')}}` : scalarText(type, bytes),
    pointers: pointers.length > 0 ? pointers : undefined,
    members,
  };
}

const bytesOf = (argument: Argument) => Buffer.from(argument.hex?.replaceAll(' ', '') ?? '', 'hex');

/** Adds names, types and members to what the log alone gives, if the declarations fit that. */
export function asDeclared(logged: Argument[], parameters: Declared[]): Argument[] {
  const fits = (argument: Argument, at: number) => [0, bytesOf(argument).length].includes(parameters[at]?.size ?? -1);
  if (logged.length !== parameters.length || !logged.every(fits)) return logged;
  return parameters.map((declared, at) => {
    const argument = logged[at] ?? {};
    if (declared.size === 0) return { ...argument, name: declared.name };
    const decoded = decode(declared, bytesOf(argument), argument.pointers ?? []);
    return { ...argument, ...decoded, type: argument.type ?? decoded.type, value: decoded.value ?? argument.value };
  });
}

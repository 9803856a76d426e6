import { useEffect, useState } from 'react';
import type { SourceLocation, ThreadRef } from '../../../protocol/coordinates';
import { disassemble, type ListedInstruction, type Listing } from '../../../protocol/disassembly';
import { sessionState } from '../../../protocol/session';
import { checkSource, readSource, sourceRevision } from '../../../protocol/sources';
import { call, useTopic } from '../../core/bridge';
import { useQuery } from '../../core/query';

export type Row =
  | { kind: 'instruction'; instruction: ListedInstruction }
  | { kind: 'source'; location: SourceLocation }
  | { kind: 'more'; label: string; address: string };

/** A function that inlines much of a library names many files. The rest show as names alone. */
const MAX_SOURCES = 12;

export const holds = (listing: Listing | undefined, address: string | undefined) =>
  listing?.instructions.some((instruction) => instruction.address === address) ?? false;

/** Keeps asking for the same listing while it holds `wanted`, so that a step moves the mark and not the rows. */
export function useListing(at: { stop: number; thread: ThreadRef; wanted: string } | undefined) {
  const [shown, setShown] = useState<{ address: string; listing: Listing }>();
  const address = shown && holds(shown.listing, at?.wanted) ? shown.address : at?.wanted;
  const query = useQuery(disassemble, at && address ? { stop: at.stop, thread: at.thread, address } : undefined);
  const { data, loading } = query;
  useEffect(() => {
    if (address && !loading) setShown(data && { address, listing: data });
  }, [address, data, loading]);
  return query;
}

export function rowsOf({ instructions, earlier, later }: Listing, withSource: boolean): Row[] {
  const rows: Row[] = earlier ? [{ kind: 'more', label: 'Show earlier instructions', address: earlier }] : [];
  let previous: SourceLocation | undefined;
  for (const instruction of instructions) {
    const { location } = instruction;
    if (withSource && location && (location.line !== previous?.line || location.file !== previous.file))
      rows.push({ kind: 'source', location });
    previous = location;
    rows.push({ kind: 'instruction', instruction });
  }
  return later ? [...rows, { kind: 'more', label: 'Show later instructions', address: later }] : rows;
}

/** The lines of the listing's files, by file. One that cannot be found, or is not what was built, is absent. */
export function useSourceLines(listing: Listing | undefined): Map<string, string[]> {
  const files = [...new Set(listing?.instructions.flatMap(({ location }) => location?.file ?? []))];
  const sessionId = useTopic(sessionState, (session) => session?.id);
  const key = JSON.stringify([sessionId, useTopic(sourceRevision), files.slice(0, MAX_SOURCES)]);
  const [read, setRead] = useState({ key, lines: new Map<string, string[]>() });
  // biome-ignore lint/correctness/useExhaustiveDependencies: the key holds the files
  useEffect(() => {
    const request = new AbortController();
    const lines = new Map<string, string[]>();
    for (const file of files.slice(0, MAX_SOURCES)) {
      const options = { signal: request.signal };
      Promise.all([call(readSource, { file }, options), call(checkSource, { file }, options)]).then(
        ([source, check]) =>
          source && !check?.outdated && setRead({ key, lines: new Map(lines.set(file, source.text.split('\n'))) }),
        () => {},
      );
    }
    return () => request.abort();
  }, [key]);
  return read.key === key ? read.lines : new Map();
}

export const offsetIn = ({ start }: Listing, address: string) => Number(BigInt(address) - BigInt(start));

export const formatOffset = (offset: number) => `+0x${offset.toString(16).padStart(4, '0')}`;

export const instructionText = ({ guard, mnemonic, operands }: ListedInstruction) =>
  [guard, mnemonic, operands].filter(Boolean).join(' ');

import type { Dim3 } from '../../../../../protocol/coordinates';
import type { Finding } from '../../../../../protocol/findings';
import { MAX_SHARED_BYTES } from '../../../backends/cuda-gdb/memory/shared-layout';
import { WINDOW_BYTES } from '../../../model/address';
import type { AccessEvidence, FaultEvidence, LaneEvidence, WarpEvidence } from './evidence';
import { meaningOfFault } from './exceptions';
import { farOutliers, type Sample, strideOutliers } from './outliers';

export type Culprit = LaneEvidence & { block: Dim3 };

export interface Attribution {
  certainty: NonNullable<Finding['certainty']>;
  /** What singles the culprits out. */
  basis: 'hardware' | 'address' | 'later-address' | 'guarded-address' | 'pattern' | 'local' | 'alone' | 'none';
  culprits: Culprit[];
}

/** Nothing is ever mapped below the first or above the second. */
export const NULL_BYTES = 1n << 16n;
const ADDRESS_LIMIT = 1n << 57n;

const BEST_FIRST: Attribution['basis'][] = [
  'hardware',
  'address',
  'alone',
  'later-address',
  'guarded-address',
  'pattern',
  'local',
  'none',
];

/** Names the guilty threads, on the best evidence that any of the warps gives. */
export function findCulprits(evidence: FaultEvidence): Attribution {
  const byWarp = evidence.warps.map((warp) => judgeWarp(warp, evidence));
  const [best] = byWarp.toSorted((a, b) => BEST_FIRST.indexOf(a.basis) - BEST_FIRST.indexOf(b.basis));
  if (!best) return { certainty: 'unknown', basis: 'none', culprits: [] };
  const equals = byWarp.filter(({ certainty }) => certainty === best.certainty);
  return { ...best, culprits: equals.flatMap(({ culprits }) => culprits) };
}

function judgeWarp({ block, lanes, exact, incomplete }: WarpEvidence, evidence: FaultEvidence): Attribution {
  const { kind, precise } = meaningOfFault(evidence);
  const attribution = (certainty: Attribution['certainty'], basis: Attribution['basis'], guilty: LaneEvidence[]) => ({
    certainty,
    basis,
    culprits: guilty.map((lane) => ({ ...lane, block })),
  });
  const executed = lanes.filter(({ mayHaveSkipped }) => !mayHaveSkipped || lanes.length === 1);
  if (precise)
    return executed.length > 0 ? attribution('certain', 'hardware', executed) : attribution('unknown', 'none', lanes);
  const { access } = evidence;
  const bad = lanes.filter((lane) => access && isBad(lane, access, kind === 'misaligned-address'));
  if (bad.length > 0 && !exact) return attribution('suspected', 'later-address', bad);
  const proven = bad.filter((lane) => executed.includes(lane));
  if (proven.length > 0) return attribution('certain', 'address', proven);
  // Some lane faulted, so one that alone has a bad address was not turned off.
  if (bad.length === 1 && !incomplete && lanes.every(({ address }) => address !== undefined))
    return attribution('certain', 'address', bad);
  if (bad.length > 0) return attribution('suspected', 'guarded-address', bad);
  if (lanes.length === 1)
    return exact && !incomplete ? attribution('certain', 'alone', lanes) : attribution('suspected', 'none', lanes);
  const among = (numbers: number[]) => lanes.filter(({ lane }) => numbers.includes(lane));
  const odd = among(oddAddresses(lanes));
  if (odd.length > 0) return attribution('suspected', 'pattern', odd);
  const [outlier] = outlyingLocals(lanes);
  return outlier ? attribution('suspected', 'local', among(outlier.lanes)) : attribution('unknown', 'none', lanes);
}

function isBad({ address, lowHalf, mapped }: LaneEvidence, access: AccessEvidence, misaligned: boolean): boolean {
  if (misaligned) return lowHalf !== undefined && lowHalf % BigInt(access.bytes) !== 0n;
  if (access.space === 'shared')
    return (
      lowHalf !== undefined &&
      Number(lowHalf % WINDOW_BYTES) + access.bytes > (access.shared?.limit ?? MAX_SHARED_BYTES)
    );
  if (mapped !== undefined) return !mapped;
  return access.space === 'global' && address !== undefined && (address < NULL_BYTES || address >= ADDRESS_LIMIT);
}

function oddAddresses(lanes: LaneEvidence[]): number[] {
  // Where the whole address is known, a boundary between halves, or a step in an input, means nothing.
  const whole = lanes.every(({ address }) => address !== undefined);
  for (const part of whole ? (['address'] as const) : (['lowHalf', 'highHalf'] as const)) {
    const samples = lanes.flatMap(({ lane, [part]: value }) => (value === undefined ? [] : [{ lane, value }]));
    const odd = [farOutliers(samples), strideOutliers(samples)].find((found) => found.length > 0);
    if (odd) return odd;
  }
  for (const register of (!whole && lanes[0]?.inputs?.keys()) || []) {
    const samples = lanes.flatMap(({ lane, inputs }) => {
      const value = inputs?.get(register);
      return value === undefined ? [] : [{ lane, value: BigInt.asIntN(32, value) }];
    });
    const odd = farOutliers(samples);
    if (odd.length > 0) return odd;
  }
  return [];
}

/** The variables in which a few lanes are far from the rest, the innermost frame's first. */
export function outlyingLocals(lanes: LaneEvidence[]): { name: string; frame: number; lanes: number[] }[] {
  const variables = new Map<string, { name: string; frame: number; samples: Sample[] }>();
  for (const { lane, locals = [] } of lanes) {
    for (const { name, frame, value } of locals) {
      const variable = variables.get(`${frame} ${name}`) ?? { name, frame, samples: [] };
      variable.samples.push({ lane, value: BigInt(value) });
      variables.set(`${frame} ${name}`, variable);
    }
  }
  return [...variables.values()]
    .map(({ samples, ...variable }) => ({ ...variable, lanes: farOutliers(samples) }))
    .filter((variable) => variable.lanes.length > 0);
}

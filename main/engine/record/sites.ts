import { baseName, isUserSource } from '../../../common/paths';
import type { SourceLocation } from '../../../protocol/coordinates';
import type { CallFrame } from '../../../protocol/trace';
import { memoize } from '../memoize';
import { hex } from '../model/address';
import { isLaunchStub, standsForKernel } from '../model/launch-stub';
import { perRevision } from './per-revision';
import { parseSignature } from './signature';
import type { ReturnAddress, Trace } from './trace';

export const frameKey = ({ module, offset }: ReturnAddress) => `${module}+${hex(offset)}`;

/** Modules whose lines, even if they have them, are never where a user made a call. */
export const isRuntimeModule = (module: string) =>
  /^(lib(c|pthread|stdc\+\+|cudart|ffi|python[\d.]*)[.-]|ld-linux|python[\d.]*$)|^_ctypes/.test(baseName(module));

export function stackOf(trace: Trace, site: number): CallFrame[] {
  return (trace.sites.get(site) ?? []).flatMap((address) => {
    const resolved = trace.notes.frames.get(frameKey(address)) ?? [];
    const module = `${baseName(address.module)}+${hex(address.offset)}`;
    return resolved.length > 0 ? resolved.map((frame) => ({ ...frame, module })) : [{ module }];
  });
}

/** The module that made a call, directly or through the CUDA runtime or the C library's pthread_once. */
export const callerOf = (trace: Trace, site: number) =>
  trace.sites.get(site)?.find(({ module }) => !/^lib(cudart|c|pthread)[.-]/.test(baseName(module)))?.module;

interface CallPlace {
  location?: SourceLocation;
  module?: string;
}

const places = perRevision(() => new Map<number, CallPlace>());

/** The user's line that led to a call, or else the module that made it. */
export function placeOf(trace: Trace, site: number): CallPlace {
  const known = places(trace).get(site) ?? findPlace(trace, site);
  places(trace).set(site, known);
  return known;
}

function findPlace(trace: Trace, site: number): CallPlace {
  const stack = stackOf(trace, site);
  const stubs = stack.filter((frame) => isLaunchStub(frame.function));
  const [first, second] = stack.filter((frame) => isUserSource(frame.location?.file) && !stubs.includes(frame));
  const location = (stubs.some((stub) => standsForKernel(first?.function, stub.function)) ? second : first)?.location;
  const module = callerOf(trace, site);
  return location ? { location } : module ? { module: baseName(module) } : {};
}

interface KernelName {
  name: string;
  signature: string;
  types?: string[];
}

const parsed = memoize<Trace, Map<string, KernelName>>(() => new Map());

/** A kernel's demangled name and parameter types, as far as they are known. */
export function symbolOf(trace: Trace, symbol: string): KernelName {
  const signature = trace.notes.names.get(symbol);
  if (signature === undefined) return { name: symbol || 'unknown kernel', signature: symbol };
  const known = parsed(trace).get(symbol) ?? { ...parseSignature(signature), signature };
  parsed(trace).set(symbol, known);
  return known;
}

export const kernelOf = (trace: Trace, kernel: number) => symbolOf(trace, trace.kernels.get(kernel)?.symbol ?? '');

/** What a launch started. It reads no record, so it may be asked all over a trace. */
export const launchName = (trace: Trace, call: number) =>
  trace.functionOf(call).name === 'cuGraphLaunch' ? 'graph' : kernelOf(trace, trace.launchKernel.at(call) - 1).name;

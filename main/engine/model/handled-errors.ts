import { isSticky } from './cuda-errors';

/** What the debugger, compute-sanitizer or the tracer has seen of a failed call, and of what came after it. */
export interface FailureEvidence {
  call: string;
  code: number;
  launch: boolean;
  /** The shared library that made the call. */
  library?: string;
  /** Each time, the program fetched the error with cudaGetLastError. */
  fetched?: boolean;
  /** Each time, the thread went on to launch that kernel with the same arguments, and succeeded. */
  retried?: boolean;
  /** It is the last call that failed before the program did. */
  fatal?: boolean;
}

/** Calls whose failure is an answer. */
const QUESTIONS =
  /Query|PointerGetAttribute|GetProcAddress|GetDriverEntryPoint|GetDeviceCount|CtxGet|^cuInit|HostGet|(Enable|Can)(PeerAccess|AccessPeer)/;
/** No memory, shutting down, an old driver, no device, no peer access, already enabled, already registered. */
const EXPECTED = [2, 4, 35, 100, 217, 704, 712];
/** A launch was refused for its shape or its resources, as a tuner's are. */
const REFUSED_SIZE = [1, 2, 9, 701, 720, 912];

/** Why a failed call is only a note, if it is. */
export function whyHandled({ call, code, launch, library, fetched, retried, fatal }: FailureEvidence) {
  if (isSticky(code) || (launch && !REFUSED_SIZE.includes(code))) return undefined;
  if (launch && retried) return 'The program launched the kernel again with the same arguments, and then it ran.';
  if (fatal) return undefined;
  if (fetched) return 'The program fetched the error, and went on.';
  if (launch) return undefined;
  if (QUESTIONS.test(call)) return 'This call asks a question, and an error is one of its answers.';
  if (library) return `The call was made by ${library}, and the program went on.`;
  return EXPECTED.includes(code) ? 'Programs often expect this error, and this one went on.' : undefined;
}

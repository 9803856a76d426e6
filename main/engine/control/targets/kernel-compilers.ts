import type { KernelCompiler } from '../../../../protocol/target';

export type Environment = Record<string, string | null | undefined>;

const cacheFolder = (env: Environment) => `${env.XDG_CACHE_HOME || `${env.HOME ?? '/tmp'}/.cache`}/warplens`;

const VARIABLES: Record<KernelCompiler, (env: Environment) => Record<string, string>> = {
  triton: (env) => ({
    TRITON_DISABLE_LINE_INFO: '0',
    // Alone, this one leaves Triton 3.6 with no lines that a breakpoint binds to.
    DISABLE_PTXAS_OPT: '1',
    LLVM_EXTRACT_DI_LOCAL_VARIABLES: '1',
    TRITON_CACHE_DIR: `${cacheFolder(env)}/triton`,
  }),
  // ninja does not see nvcc's variable, so it would take a build without debug information for current.
  torch: (env) => ({
    NVCC_APPEND_FLAGS: `${env.NVCC_APPEND_FLAGS ?? ''} -g -G`.trim(),
    TORCH_EXTENSIONS_DIR: `${cacheFolder(env)}/torch-extensions`,
  }),
  cupy: (env) => ({
    CUPY_CUDA_COMPILE_WITH_DEBUG: '1',
    CUPY_CACHE_SAVE_CUDA_SOURCE: '1',
    CUPY_CACHE_DIR: `${cacheFolder(env)}/cupy`,
  }),
  numba: () => ({ NUMBA_CUDA_DEBUGINFO: '1', NUMBA_OPT: '0' }),
};

/** What makes these compile kernels with debug information, into caches that ordinary runs never use. */
export const debugVariables = (compilers: KernelCompiler[] | undefined, env: Environment): Record<string, string> =>
  Object.fromEntries((compilers ?? []).flatMap((compiler) => Object.entries(VARIABLES[compiler](env))));
